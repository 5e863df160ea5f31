import { cookies } from "next/headers";
import { Suspense } from "react";
import Counter from "./counter";

async function Name() {
  return (await cookies()).get("name")?.value;
}

export default function Page() {
  async function greet(form) {
    "use server";
    (await cookies()).set("name", form.get("name"));
  }
  console.log("rendered on the server");
  return (
    <form action={greet}>
      <input name="name" />
      <button>Greet</button>
      <output><Suspense><Name /></Suspense></output>
      <Counter />
    </form>
  );
}

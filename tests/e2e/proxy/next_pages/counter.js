"use client";
import { useEffect, useState } from "react";

export default function Counter() {
  const [count, setCount] = useState(0);
  useEffect(() => document.body.setAttribute("data-hydrated", ""), []);
  function fail() {
    console.warn("about to fail", { count });
    throw new Error("the click failed");
  }
  return (
    <p>
      <button type="button" onClick={() => setCount(count + 1)}>Count {count}</button>
      <button type="button" onClick={fail}>Fail</button>
    </p>
  );
}

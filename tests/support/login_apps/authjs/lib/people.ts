import "server-only";

export type Person = { id: string; email: string; role: string; password: string };
const users: Person[] = [
  { id: "u1", email: "admin@example.test", role: "owner", password: "x" },
  { id: "u2", email: "member@example.test", role: "reader", password: "x" },
];
export const getUser = async (email: string) => (email === "stored@example.test" ? { id: "u3", email } : null);
export const findPerson = (email: unknown) => users.find((user) => user.email === email) ?? null;

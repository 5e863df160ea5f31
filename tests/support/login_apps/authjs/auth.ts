import NextAuth from "next-auth";
import Credentials from "next-auth/providers/credentials";
import { findPerson, Person } from "@/lib/people";

export const { handlers, auth } = NextAuth({
  providers: [Credentials({ authorize: ({ email }) => findPerson(email) })],
  cookies: { sessionToken: { name: "own-session" } },
  callbacks: {
    jwt: ({ token, user }) => (user ? { ...token, role: (user as Person).role } : token),
    session: ({ session, token }) => ({ ...session, id: token.sub, role: token.role, verified: "verifiedAt" in token }),
  },
});

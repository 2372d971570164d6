// Runs an OIDC provider on loopback. It prints its issuer, reads the redirect
// URI to register, and prints "ready". Any password signs NAME in as NAME@example.com.
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
// Under this name the provider is another site than Postern, as a real one is.
const issuer = `http://localhost:${server.address().port}`;
const input = createInterface({ input: process.stdin });
console.log(issuer);
const [redirect] = await once(input, "line");

const provider = new Provider(issuer, {
  clients: [{ client_id: "postern", client_secret: "provider-secret", redirect_uris: [redirect] }],
  claims: { email: ["email", "email_verified"] },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true }),
  }),
});
// Its pages would otherwise fetch a web font.
provider.use(async (context, next) => {
  await next();
  if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
});
server.on("request", provider.callback());
console.log("ready");

// Takes an official client from a door's bare URL to a tool call. It prints the
// address for a browser to open, then the call's result, then that of a call
// made after the access token has been spoilt, which takes a refresh.
import { once } from "node:events";
import { createServer } from "node:http";

const [library, door] = process.argv.slice(2);
const { Client, StreamableHTTPClientTransport, UnauthorizedError } =
  library === "client"
    ? await import("@modelcontextprotocol/client")
    : {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
        ...(await import("@modelcontextprotocol/sdk/client/auth.js")),
      };

const callback = createServer((_, response) => response.end("Connected.")).listen(0, "127.0.0.1");
await once(callback, "listening");
const redirectUrl = `http://127.0.0.1:${callback.address().port}/callback`;

const saved = {};
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "Notes assistant", redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
  clientInformation: () => saved.client,
  saveClientInformation: (client) => void (saved.client = client),
  tokens: () => saved.tokens,
  saveTokens: (tokens) => void (saved.tokens = tokens),
  codeVerifier: () => saved.verifier,
  saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
  redirectToAuthorization: (url) => console.log(url.href),
};
const newTransport = () => new StreamableHTTPClientTransport(new URL(door), { authProvider });
const newClient = () => new Client({ name: "postern-check", version: "1" });

const refused = newTransport();
const answered = once(callback, "request");
await newClient()
  .connect(refused)
  .catch((error) => {
    if (!(error instanceof UnauthorizedError)) throw error;
  });
const answer = new URL((await answered)[0].url, redirectUrl).searchParams;
await refused.finishAuth(library === "client" ? answer : answer.get("code"));

const client = newClient();
await client.connect(newTransport());
const read = async () => {
  const result = await client.callTool({ name: "doc_read", arguments: { path: "spec/a.md" } });
  console.log(JSON.stringify(result.content[0].text));
};
await read();
saved.tokens = { ...saved.tokens, access_token: "expired" };
await read();
await client.close();

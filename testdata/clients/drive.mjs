// Makes a list of calls through an official TypeScript client, and prints what it saw.
// Input, on stdin: {url, token, version, calls: [{name, arguments}]}.
import { json } from "node:stream/consumers";

const { url, token, version, calls } = await json(process.stdin);
const info = { name: "postern-check", version: "1" };
const options = { requestInit: { headers: { Authorization: `Bearer ${token}` } } };

async function modern() {
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  return [new Client(info, { versionNegotiation: { mode: "auto" } }), new StreamableHTTPClientTransport(new URL(url), options)];
}

async function legacy() {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  return [new Client(info), new StreamableHTTPClientTransport(new URL(url), options)];
}

const [client, transport] = await (version === "2026-07-28" ? modern() : legacy());
await client.connect(transport);
const seen = {
  version: transport.protocolVersion,
  instructions: client.getInstructions(),
  tools: (await client.listTools()).tools.map((tool) => tool.name),
  results: [],
};
for (const call of calls) {
  const { content, isError } = await client.callTool(call);
  seen.results.push({ text: content[0].text, isError });
}
await client.close();
console.log(JSON.stringify(seen));

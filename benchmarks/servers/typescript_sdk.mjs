// The official TypeScript SDK's McpServer. It is made for each request or session, as its
// documentation has it, from schemas that are made once.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import {
  createMcpHandler,
  McpServer,
  ResourceTemplate,
  verifyBearerToken,
} from "@modelcontextprotocol/server";
import * as z from "zod";

const port = Number(process.argv[2]);
const shape = JSON.parse(process.argv[3]);

const rows = Array.from({ length: 10_000 }, (_, n) => ({
  id: n,
  name: `Person ${n}`,
  email: `p${n}@example.com`,
  active: n % 2 === 0,
  score: n + 0.5,
}));
const row = z.object({
  id: z.int(),
  name: z.string(),
  email: z.string(),
  active: z.boolean(),
  score: z.number(),
});
const total = z.object({ total: z.int() });
const pair = { inputSchema: z.object({ a: z.int(), b: z.int() }), outputSchema: total };
const table = {
  inputSchema: z.object({ count: z.int() }),
  outputSchema: z.object({ result: z.array(row) }),
};
const search = z.object({
  query: z.string(),
  limit: z.int().default(10),
  archived: z.boolean().default(false),
});
const fillers = Array.from({ length: shape.tools - 3 }, (_, n) => [
  `filler_${n}`,
  { description: `Approve a shipment in region${n}.`, inputSchema: search, outputSchema: total },
]);
const shelves = Array.from(
  { length: shape.templates },
  (_, n) => new ResourceTemplate(`app://shelf${n}/{item}`, { list: undefined }),
);
const greeting = { argsSchema: z.object({ who: z.string() }) };

const answer = (value) => ({
  content: [{ type: "text", text: JSON.stringify(value) }],
  structuredContent: value,
});

function build() {
  const server = new McpServer({ name: "bench", version: "1" });
  server.registerTool("add", pair, ({ a, b }) => answer({ total: a + b }));
  server.registerTool("rows", table, ({ count }) => answer({ result: rows.slice(0, count) }));
  server.registerTool("step", pair, async ({ a, b }, { mcpReq }) => {
    const params = { progressToken: mcpReq._meta.progressToken, progress: 1, total: 2 };
    await mcpReq.notify({ method: "notifications/progress", params });
    return answer({ total: a + b });
  });
  server.registerPrompt("greet", greeting, ({ who }) => ({
    messages: [{ role: "user", content: { type: "text", text: `Greet ${who}.` } }],
  }));
  for (const [name, config] of fillers) {
    server.registerTool(name, config, ({ limit }) => answer({ total: limit }));
  }
  shelves.forEach((template, n) =>
    server.registerResource(`shelf${n}`, template, {}, (uri, { item }) => ({
      contents: [{ uri: uri.href, text: `Item ${item}.` }],
    })),
  );
  return server;
}

const tokens = shape.verifier ? readFileSync(process.env.BENCH_TOKENS, "utf8").split("\n") : [];
const known = new Map(
  tokens.map((token) => [token, { token, clientId: "bench", scopes: [], expiresAt: 2 ** 32 }]),
);
const verifier = { verifyAccessToken: async (token) => known.get(token) };

async function oneSession() {
  const options = { sessionIdGenerator: () => crypto.randomUUID(), enableJsonResponse: true };
  const transport = new NodeStreamableHTTPServerTransport(options);
  await build().connect(transport);
  return (request, response) => transport.handleRequest(request, response);
}
const handle = shape.sessions ? await oneSession() : toNodeHandler(createMcpHandler(build));

createServer(async (request, response) => {
  if (shape.verifier) {
    request.auth = await verifyBearerToken(request.headers.authorization, { verifier });
  }
  await handle(request, response);
}).listen(port, "127.0.0.1");

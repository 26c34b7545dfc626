// The official TypeScript client, given only a URL: signs in, refreshes, and steps up.
//
//   node sign-in.mjs URL auto|legacy REDIRECT_URL
//
// Each line that it prints is JSON. After {"visit": URL} it reads the URL at which the browser
// ended up. The last line is {"report": ...}.
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import {
  Client,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";

const [url, mode, redirectUrl] = process.argv.slice(2);
const input = createInterface({ input: process.stdin });
const lines = input[Symbol.asyncIterator]();
const say = (message) => console.log(JSON.stringify(message));

const saved = {};
const authProvider = {
  redirectUrl,
  clientMetadata: {
    client_name: "TypeScript client",
    redirect_uris: [redirectUrl],
    grant_types: ["authorization_code", "refresh_token"],
    token_endpoint_auth_method: "none",
  },
  state: () => randomUUID(),
  clientInformation: () => saved.client,
  saveClientInformation: (client) => void (saved.client = client),
  tokens: () => saved.tokens,
  saveTokens: (tokens) => void (saved.tokens = tokens),
  codeVerifier: () => saved.verifier,
  saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
  discoveryState: () => saved.discovery,
  saveDiscoveryState: (discovery) => void (saved.discovery = discovery),
  redirectToAuthorization: (page) => say({ visit: page.href }),
};

let client, transport;

async function connect() {
  client = new Client({ name: "sign-in", version: "1" }, { versionNegotiation: { mode } });
  transport = new StreamableHTTPClientTransport(new URL(url), { authProvider });
  await client.connect(transport);
}

async function signingIn(action) {
  try {
    return await action();
  } catch (error) {
    if (!(error instanceof UnauthorizedError)) throw error;
    await transport.finishAuth(new URL((await lines.next()).value).searchParams);
    return action();
  }
}

const call = async (name) => (await client.callTool({ name })).structuredContent;

await signingIn(connect);
const report = { revision: client.getNegotiatedProtocolVersion(), signedIn: await call("whoami") };

const before = saved.tokens;
saved.tokens = { ...before, access_token: "no-longer-good" };
report.refreshed = await call("whoami");
report.rotated = saved.tokens.refresh_token !== before.refresh_token;

report.steppedUp = await signingIn(() => call("add_note"));

await client.close();
input.close();
say({ report });

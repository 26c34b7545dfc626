// oidc-provider with its memory store and opaque tokens, which it issues faster than JWTs.
//
//   node oidc_provider.mjs PORT RESOURCE SECRET GRANTS
//
// GET /seed makes the grants and answers with their tokens. The store holds 1,000 entries.
import { generateKeyPairSync } from "node:crypto";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const [port, resource, secret, grants] = process.argv.slice(2);
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const machine = { client_secret: secret, response_types: [], redirect_uris: [] };

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    { ...machine, client_id: "machine", grant_types: ["client_credentials"] },
    { ...machine, client_id: "resource-server", grant_types: [] },
    {
      client_id: "assistant",
      token_endpoint_auth_method: "none",
      grant_types: ["authorization_code", "refresh_token"],
      redirect_uris: ["http://127.0.0.1/callback"],
    },
  ],
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  routes: { token: "/oauth/token", introspection: "/oauth/introspect" },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub }) }),
  rotateRefreshToken: true,
  ttl: { AccessToken: 600, ClientCredentials: 600, RefreshToken: 86400, Grant: 86400 },
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    introspection: { enabled: true, allowedPolicy: () => true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: () => ({ scope: "use", accessTokenFormat: "opaque" }),
    },
  },
});

async function seed(_, number) {
  const accountId = `user${number}`;
  const grant = new provider.Grant({ accountId, clientId: "assistant" });
  grant.addResourceScope(resource, "use");
  const client = await provider.Client.find("assistant");
  const shared = { accountId, client, grantId: await grant.save(), scope: "use" };
  return {
    access_token: await new provider.AccessToken({ ...shared, aud: resource }).save(),
    refresh_token: await new provider.RefreshToken({ ...shared, resource }).save(),
  };
}

const answer = provider.callback();
createServer(async (request, response) => {
  if (request.url !== "/seed") return answer(request, response);
  response.end(JSON.stringify(await Promise.all(Array.from({ length: Number(grants) }, seed))));
}).listen(Number(port), "127.0.0.1");

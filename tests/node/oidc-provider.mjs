// An OpenID provider that is not ours. Any name and password signs in.
//
//   node oidc-provider.mjs PORT CLIENTS_AS_JSON
//
// Access tokens are JWTs, except for a resource whose path starts with /opaque.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import Provider from "oidc-provider";

const [port, clients] = process.argv.slice(2);
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: JSON.parse(clients),
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  scopes: ["openid", "offline_access", "notes:read", "notes:write"],
  claims: { email: ["email", "email_verified"], profile: ["name"] },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, name: sub, email: sub, email_verified: !sub.startsWith("unverified") }),
  }),
  issueRefreshToken: (_, client) => client.grantTypeAllowed("refresh_token"),
  features: {
    registration: { enabled: true },
    revocation: { enabled: true },
    introspection: { enabled: true, allowedPolicy: (_, client) => client.clientId === "notes" },
    resourceIndicators: {
      enabled: true,
      useGrantedResource: () => true,
      getResourceServerInfo: (_, resource) => ({
        scope: "notes:read notes:write",
        accessTokenFormat: new URL(resource).pathname.startsWith("/opaque") ? "opaque" : "jwt",
      }),
    },
  },
});

provider.listen(Number(port), "127.0.0.1");

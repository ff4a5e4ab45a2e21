// An OpenID Connect provider on loopback. It prints its address, and serves until standard input closes.
//
//   node provider.mjs PACKAGES_FOLDER CALLBACK_URL id_token|userinfo
//
// The last says where groups are sent. Its sign-in page takes `?as=NAME,GROUP,…` and asks for no password.
// The group `verified` or `unverified` also sets `email_verified`.
// The group `as-text` gives claims in the forms of Auth0 and Cognito, and `too-many` leaves the groups out as Entra ID does.
import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [packages, callback, groupsIn] = process.argv.slice(2);
const entry = createRequire(`${packages}/`).resolve("oidc-provider");
const { default: Provider } = await import(pathToFileURL(entry).href);

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
const issuer = `http://127.0.0.1:${port}`;

/** @type {(context: unknown, accountId: string) => object} */
const findAccount = (_, accountId) => {
  const [name, ...groups] = accountId.split(",");
  const verified = groups.includes("unverified") ? false : groups.includes("verified") || undefined;
  const claims = { sub: accountId, email: `${name}@example.com`, email_verified: verified, groups };
  if (groups.includes("as-text")) {
    Object.assign(claims, { email_verified: "true", updated_at: "2026-01-02T03:04:05.678Z" });
  }
  if (groups.includes("too-many")) {
    const sources = { src1: { endpoint: "https://graph.example.invalid" } };
    Object.assign(claims, { groups: undefined, _claim_names: { groups: "src1" }, _claim_sources: sources });
  }
  return { accountId, claims: () => claims };
};

const provider = new Provider(issuer, {
  clients: [{ client_id: "console", client_secret: "client secret", redirect_uris: [callback] }],
  claims: { email: ["email", "email_verified", "updated_at"], groups: ["groups"] },
  conformIdTokenClaims: groupsIn === "userinfo",
  features: { devInteractions: { enabled: false }, userinfo: { enabled: groupsIn === "userinfo" } },
  pkce: { required: () => true },
  findAccount,
});
const answer = provider.callback();

server.on("request", async (request, response) => {
  const url = new URL(request.url ?? "/", issuer);
  if (!url.pathname.startsWith("/interaction/")) return answer(request, response);
  const accountId = url.searchParams.get("as");
  if (!accountId) return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId, clientId: "console" });
  grant.addOIDCScope("openid email groups");
  const consent = { grantId: await grant.save() };
  return provider.interactionFinished(request, response, { login: { accountId }, consent });
});

process.stdin.on("end", () => process.exit()).resume();
console.log(issuer);

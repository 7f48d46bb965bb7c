// A full provider at its strictest: PKCE required, and claims only in userinfo.
// Reads its set-up as JSON from the first argument and prints its issuer URL once it listens.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import Provider from "oidc-provider";

const { cert, key, clients, accounts } = JSON.parse(process.argv[2]);
const tls = { cert: readFileSync(cert), key: readFileSync(key) };
const server = createServer(tls).listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `https://127.0.0.1:${server.address().port}`;
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

const provider = new Provider(issuer, {
  clients,
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: ["only-for-tests"] },
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
  findAccount: (ctx, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
  // The stock pages load web fonts from the internet, so all three are replaced.
  renderError: (ctx, out) => {
    ctx.body = out;
  },
  features: {
    devInteractions: { enabled: false },
    rpInitiatedLogout: {
      logoutSource: (ctx, form) => {
        ctx.body = `<!doctype html>${form}
          <button form="op.logoutForm" name="logout" value="yes">End session</button>`;
      },
    },
  },
});

async function interact(request, response) {
  const { uid, params } = await provider.interactionDetails(request, response);
  const accountId = new URL(request.url, issuer).searchParams.get("account");
  if (!accountId) {
    const link = (sub) => `<a href="/interaction/${uid}?account=${sub}">${sub}</a>`;
    response.setHeader("content-type", "text/html");
    response.end(`<h1>Who are you?</h1>${Object.keys(accounts).map(link).join(" ")}`);
    return;
  }
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

const serve = provider.callback();
server.on("request", (request, response) =>
  (request.url.startsWith("/interaction/") ? interact : serve)(request, response),
);
// Ends with the test run, however that ends.
process.stdin.on("end", () => process.exit()).resume();
console.log(`issuer ${issuer}`);

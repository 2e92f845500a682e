// Checks a run's token as a cloud would, with nothing of Lockhouse's: node verify-token.mjs ISSUER AUDIENCE TOKEN
import { createRemoteJWKSet, jwtVerify } from 'jose';

const [issuer, audience, token] = process.argv.slice(2);
const discovery = await (await fetch(`${issuer}/.well-known/openid-configuration`)).json();
const keys = createRemoteJWKSet(new URL(discovery.jwks_uri));
const options = { issuer: discovery.issuer, audience, algorithms: discovery.id_token_signing_alg_values_supported };
const outcome = await jwtVerify(token, keys, options).then(
  ({ payload }) => payload,
  (error) => ({ refused: error.code }),
);
console.log(JSON.stringify(outcome));

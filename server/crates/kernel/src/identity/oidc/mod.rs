//! Sign-in with an OpenID Connect provider: the authorization code flow, with PKCE, state and a nonce.

mod account;
mod attempt;
mod claims;
mod discovery;
mod http;

pub use attempt::{ATTEMPT_LIFE, Attempt};
use lockhouse_domain::{Error, ErrorKind, Result, random_word, text::shortened};
use oauth2::{
    AccessToken, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RequestTokenError, Scope, TokenResponse as _,
    basic::BasicErrorResponseType,
};
use openidconnect::{
    ClaimsVerificationError, Nonce, SubjectIdentifier, TokenResponse as _, UserInfoClaims,
    core::{
        CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim, CoreIdToken, CoreProviderMetadata,
        CoreTokenResponse,
    },
};

use self::{
    claims::Claims,
    discovery::Discovery,
    http::{Http, causes},
};
use super::User;
use crate::{Audit, Ctx, Kernel, checkup::Check, config};

const USUAL_SCOPES: [&str; 3] = ["email", "profile", "groups"];

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

pub struct Provider {
    kernel: Kernel,
    config: config::Oidc,
    callback: RedirectUrl,
    http: Http,
    discovery: Discovery,
}

impl Provider {
    /// Does not call the provider, so the server starts, and local accounts work, while it is down.
    pub fn new(kernel: &Kernel, config: &config::Oidc, public_url: &str) -> Result<Self> {
        let http = Http::new(&config.issuer)?;
        Ok(Self {
            kernel: kernel.clone(),
            config: config.clone(),
            callback: RedirectUrl::new(format!("{public_url}/auth/callback")).map_err(Error::internal)?,
            discovery: Discovery::new(&config.issuer, http.clone(), kernel.clock().clone())?,
            http,
        })
    }

    /// Offers a made-up code, which a provider refuses in one way if the client is wrong, and in another if not.
    pub async fn check(&self) -> Check {
        let found = async {
            self.discovery.try_out().await?;
            let (metadata, (_, attempt)) = (self.discovery.current().await?, self.begin("/").await?);
            match self.exchange(&metadata, &attempt, &random_word(32)).await {
                Err(error) if error.kind != ErrorKind::Unauthenticated => Err(error),
                _ => Ok(format!("{} gives its keys, and does not refuse the client's secret", self.config.issuer)),
            }
        };
        Check::of("oidc", found.await)
    }

    /// Returns where to send the browser, and what it must bring back. `next` is where it goes afterwards.
    pub async fn begin(&self, next: &str) -> Result<(String, Attempt)> {
        let metadata = self.discovery.current().await?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (url, state, nonce) = self
            .client(&metadata)
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(self.scopes(&metadata))
            .set_pkce_challenge(challenge)
            .url();
        let attempt = Attempt {
            next: next.to_owned(),
            state: state.into_secret(),
            nonce: nonce.secret().clone(),
            verifier: verifier.into_secret(),
            started_at: self.kernel.now(),
        };
        Ok((url.into(), attempt))
    }

    /// Trades the callback's code for the person's account, made or updated from what the provider says.
    pub async fn finish(&self, attempt: &Attempt, code: &str, request_id: &str) -> Result<User> {
        let metadata = self.discovery.current().await?;
        let tokens = self.exchange(&metadata, attempt, code).await?;
        let id_token = tokens.id_token().ok_or_else(|| misbehaved("sent no ID token"))?;
        let subject = self.verify(&metadata, id_token, attempt).await?;
        let mut claims = Claims::of_verified(id_token)?;
        if claims.are_incomplete(&self.config) && metadata.userinfo_endpoint().is_some() {
            claims.complete_from(self.user_info(&metadata, tokens.access_token(), &subject).await?);
        }
        let admitted = match claims.person(&self.config, self.kernel.now()) {
            Ok(person) => account::admit(&self.kernel, person, request_id).await,
            Err(error) => Err(error),
        };
        // Only someone whom the provider knows gets this far, so strangers cannot fill the trail.
        if let Err(error) = &admitted {
            let entry = Audit::new("user.sign_in_refused", shortened(&subject, 255)).with("method", "oidc");
            let ctx = Ctx::system(&self.kernel, None).with_request_id(request_id);
            ctx.begin().await?.commit(entry.refused(error)).await?;
        }
        admitted
    }

    fn client(&self, metadata: &CoreProviderMetadata) -> Client {
        let secret = self.config.client_secret.as_ref().map(|secret| ClientSecret::new(secret.expose().to_owned()));
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic = methods.is_none_or(|methods| methods.contains(&CoreClientAuthMethod::ClientSecretBasic));
        CoreClient::from_provider_metadata(metadata.clone(), ClientId::new(self.config.client_id.clone()), secret)
            .set_redirect_uri(self.callback.clone())
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
    }

    /// Some providers refuse a scope that they do not know, and `groups` is in no standard.
    fn scopes(&self, metadata: &CoreProviderMetadata) -> Vec<Scope> {
        let is_offered = |scope: &&str| match metadata.scopes_supported() {
            Some(offered) => offered.iter().any(|known| known.as_str() == *scope),
            None => *scope != "groups",
        };
        let usual = || USUAL_SCOPES.into_iter().filter(is_offered).map(str::to_owned).collect();
        let scopes = self.config.scopes.clone().unwrap_or_else(usual);
        scopes.into_iter().filter(|scope| scope != "openid").map(Scope::new).collect()
    }

    async fn exchange(
        &self,
        metadata: &CoreProviderMetadata,
        attempt: &Attempt,
        code: &str,
    ) -> Result<CoreTokenResponse> {
        let client = self.client(metadata);
        let request = client.exchange_code(AuthorizationCode::new(code.to_owned()));
        let request = request.map_err(|_| misbehaved("has no token endpoint"))?;
        let request = request.set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier.clone()));
        request.request_async(&self.http).await.map_err(|error| match error {
            RequestTokenError::ServerResponse(refusal) => match refusal.error() {
                BasicErrorResponseType::InvalidGrant | BasicErrorResponseType::InvalidRequest => {
                    Error::unauthenticated(
                        "the identity provider says that this sign-in was already used, or has expired",
                    )
                    .hint("sign in again")
                }
                code => misbehaved(&format!("refused Lockhouse with {}", shortened(code.as_ref(), 80)))
                    .hint("an admin should check oidc.client_id and oidc.client_secret"),
            },
            RequestTokenError::Request(cause) => misbehaved(&format!("did not answer: {cause}")),
            // The parser's message could quote a token.
            _ => misbehaved("gave an answer that is not a token response"),
        })
    }

    async fn verify(
        &self,
        metadata: &CoreProviderMetadata,
        token: &CoreIdToken,
        attempt: &Attempt,
    ) -> Result<SubjectIdentifier> {
        let check = |metadata: &CoreProviderMetadata| {
            let (client, nonce) = (self.client(metadata), Nonce::new(attempt.nonce.clone()));
            token.claims(&client.id_token_verifier(), &nonce).map(|claims| claims.subject().clone())
        };
        let outcome = match check(metadata) {
            Err(ClaimsVerificationError::SignatureVerification(_)) => {
                check(&*self.discovery.after_unknown_key().await?)
            }
            outcome => outcome,
        };
        outcome.map_err(|cause| {
            Error::unauthenticated(format!("the identity provider's ID token is not valid: {}", causes(&cause)))
                .hint("sign in again; if the provider has just changed its keys, wait five minutes first")
        })
    }

    async fn user_info(
        &self,
        metadata: &CoreProviderMetadata,
        token: &AccessToken,
        subject: &SubjectIdentifier,
    ) -> Result<Claims> {
        let client = self.client(metadata);
        let request = client.user_info(token.clone(), Some(subject.clone())).map_err(Error::internal)?;
        // Going on without it would read as "no groups", and take the person's permissions away.
        let answer: UserInfoClaims<Claims, CoreGenderClaim> = (request.request_async(&self.http).await)
            .map_err(|cause| misbehaved(&format!("gave no user information: {}", causes(&cause))))?;
        serde_json::to_value(answer).and_then(serde_json::from_value).map_err(Error::internal)
    }
}

fn misbehaved(how: &str) -> Error {
    Error::unavailable(format!("the identity provider {how}")).hint("try again; if it goes on, tell an admin")
}

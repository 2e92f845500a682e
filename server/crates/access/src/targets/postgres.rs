//! PostgreSQL: a login role for each grant, with its own password and `VALID UNTIL`, as a member of the role granted.
//!
//! The holder's own login, if they have one, is never touched, so no standing membership can be lost.

use std::{collections::BTreeSet, str::FromStr, time::Duration};

use async_trait::async_trait;
use lockhouse_domain::{GrantId, Time, UserName};
use lockhouse_kernel::config;
use postgres_protocol::{
    escape::{escape_identifier, escape_literal},
    password::scram_sha_256,
};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor, PgConnection, postgres::PgConnectOptions};

use super::{Binding, Entry, Fault, Mark, Probe, Target};

const CONNECT_LIMIT: Duration = Duration::from_secs(5);
const TRIES_TO_DISCONNECT: usize = 100;

pub(super) struct Postgres {
    pub config: config::Target,
    pub mark: Mark,
}

/// What a login's comment holds after the mark: the database and the role, as JSON.
type Purpose = (String, String);

pub(super) fn options(config: &config::Target) -> Option<PgConnectOptions> {
    PgConnectOptions::from_str(config.url.as_ref()?.expose()).ok()
}

/// Names the person in the database's own logs, within the 63 bytes that a name can have.
pub(super) fn login_name(holder: &UserName, grant: &GrantId) -> String {
    let person: String =
        holder.folded().chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).take(40).collect();
    format!("lh_{person}_{}", grant.as_str().trim_start_matches("grant-"))
}

#[async_trait]
impl Target for Postgres {
    async fn put(&self, binding: &Binding) -> Result<(), Fault> {
        let (name, role, database) = (login_name(&binding.holder, &binding.grant), &binding.role.role, binding.scope());
        let mut connection = self.connect(None).await?;
        let facts = sqlx::query_as(
            "SELECT has_database_privilege($1, $2, 'CONNECT'), EXISTS (SELECT FROM pg_roles WHERE rolname = $3)",
        );
        let facts = facts.bind(role).bind(database).bind(&name).fetch_one(&mut connection).await;
        let (may_connect, exists): (bool, bool) =
            facts.map_err(|error| self.fault("look up the role", &error).harmless())?;
        if !may_connect {
            return Err(Fault::new(format!("on {}, the role {role} may not connect to {database}", self.config.name)));
        }
        let password = binding.password.as_ref().ok_or_else(|| Fault::new("the grant has no password"))?;
        let (login, group) = (escape_identifier(&name), escape_identifier(role));
        // Only a verifier is sent, so the password cannot reach the server's log.
        let verifier = escape_literal(&scram_sha_256(password.expose().as_bytes()));
        let comment = escape_literal(&format!("{}\n{}", self.mark.line(binding), json!([database, role])));
        // Membership in the login lets Lockhouse end its sessions. Acting as the role makes that the owner of new objects.
        let statements = format!(
            "{verb} ROLE {login} LOGIN PASSWORD {verifier} VALID UNTIL '{until}'; COMMENT ON ROLE {login} IS {comment};
             GRANT {group} TO {login}; GRANT {login} TO CURRENT_USER; ALTER ROLE {login} SET role = {setting}",
            verb = if exists { "ALTER" } else { "CREATE" },
            until = binding.expires_at,
            setting = escape_literal(role),
        );
        self.run(&mut connection, "make the login", statements).await?;
        let _ = connection.close().await;
        Ok(())
    }

    async fn remove(&self, binding: &Binding) -> Result<(), Fault> {
        self.drop_login(&login_name(&binding.holder, &binding.grant), &binding.role.role).await
    }

    async fn list(&self, _scopes: &BTreeSet<String>, _unseen: &mut Vec<Fault>) -> Result<Vec<Entry>, Fault> {
        let query = sqlx::query_as(
            "SELECT rolname::text, COALESCE(shobj_description(oid, 'pg_authid'), ''), rolcanlogin,
                    CASE WHEN isfinite(rolvaliduntil) THEN (EXTRACT(epoch FROM rolvaliduntil) * 1000)::bigint END,
                    ARRAY(SELECT DISTINCT pg_get_userbyid(roleid)::text FROM pg_auth_members WHERE member = pg_roles.oid)
             FROM pg_roles WHERE rolname LIKE 'lh\\_%'",
        );
        let rows = query
            .fetch_all(&mut self.connect(None).await?)
            .await
            .map_err(|error| self.fault("list the roles", &error))?;
        let entry = |(name, comment, can_log_in, until, roles): (String, String, bool, Option<i64>, Vec<String>)| {
            let (mark, purpose) = comment.split_once('\n')?;
            let ((grant, service), (database, role)) =
                (self.mark.read(mark)?, serde_json::from_str::<Purpose>(purpose).ok()?);
            let (expires_at, is_member) = (until.map(Time::from_millis), can_log_in && roles.contains(&role));
            Some(Entry {
                name,
                scope: Some(database),
                grant,
                service,
                expires_at,
                content: json!([role, is_member, expires_at]),
            })
        };
        Ok(rows.into_iter().filter_map(entry).collect())
    }

    fn content(&self, binding: &Binding) -> Value {
        json!([binding.role.role, true, binding.expires_at])
    }

    async fn remove_entry(&self, entry: &Entry) -> Result<(), Fault> {
        self.drop_login(&entry.name, entry.content[0].as_str().unwrap_or_default()).await
    }

    async fn probe(&self, scopes: &BTreeSet<String>) -> Result<Vec<Probe>, Fault> {
        let mut connection = self.connect(None).await?;
        let may_create =
            sqlx::query_scalar("SELECT rolcreaterole OR rolsuper FROM pg_roles WHERE rolname = current_user");
        let may_create =
            may_create.fetch_one(&mut connection).await.map_err(|error| self.fault("show its own role", &error))?;
        let mut probes = vec![Probe::allowed("create roles", may_create)];
        for role in &self.config.allowed_roles {
            let may_grant = sqlx::query_scalar("SELECT pg_has_role($1, 'USAGE WITH ADMIN OPTION')")
                .bind(role)
                .fetch_one(&mut connection)
                .await;
            probes.push(Probe::allowed(format!("grant {role}"), may_grant.unwrap_or(false)));
        }
        for database in scopes {
            probes.push(Probe::new(format!("connect to {database}"), self.connect(Some(database)).await));
        }
        Ok(probes)
    }
}

impl Postgres {
    async fn connect(&self, database: Option<&str>) -> Result<PgConnection, Fault> {
        let name = &self.config.name;
        let options = options(&self.config)
            .ok_or_else(|| Fault::new(format!("the url of {name} is not valid; an admin must correct it")))?;
        let options = database.into_iter().fold(options, PgConnectOptions::database).disable_statement_logging();
        let connecting = async {
            let mut connection = options.connect().await?;
            // A holder may own the database, and so choose its search path.
            connection.execute("SET statement_timeout = '5s'; SET search_path = pg_catalog").await?;
            Ok(connection)
        };
        let late = || Fault {
            timed_out: true,
            ..Fault::new(format!("{name} did not answer in {} seconds", CONNECT_LIMIT.as_secs()))
        };
        tokio::time::timeout(CONNECT_LIMIT, connecting)
            .await
            .map_err(|_| late())?
            .map_err(|error| self.fault("let Lockhouse in", &error).harmless())
    }

    /// The statements take effect together or not at all.
    async fn run(&self, connection: &mut PgConnection, deed: &str, statements: String) -> Result<(), Fault> {
        connection
            .execute(sqlx::raw_sql(AssertSqlSafe(statements)))
            .await
            .map(drop)
            .map_err(|error| self.fault(deed, &error))
    }

    async fn drop_login(&self, name: &str, role: &str) -> Result<(), Fault> {
        let (login, mut connection) = (escape_identifier(name), self.connect(None).await?);
        let exists =
            sqlx::query("SELECT FROM pg_roles WHERE rolname = $1").bind(name).fetch_optional(&mut connection).await;
        if exists.map_err(|error| self.fault("look up the login", &error))?.is_none() {
            return Ok(());
        }
        // A session could hold a lock on its own role, so sessions are ended before it is changed as well as after.
        self.end_sessions(&mut connection, name).await?;
        self.run(&mut connection, "disable the login", format!("ALTER ROLE {login} NOLOGIN")).await?;
        for _ in 0..TRIES_TO_DISCONNECT {
            if self.end_sessions(&mut connection, name).await? == 0 {
                self.hand_over(&mut connection, name, role).await?;
                return self.run(&mut connection, "drop the login", format!("DROP ROLE {login}")).await;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Err(Fault::new(format!("sessions of {name} on {} have not ended yet", self.config.name)))
    }

    /// Returns how many there were.
    async fn end_sessions(&self, connection: &mut PgConnection, name: &str) -> Result<usize, Fault> {
        let ended = sqlx::query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = $1")
            .bind(name)
            .fetch_all(connection)
            .await;
        ended.map(|rows| rows.len()).map_err(|error| self.fault("end the sessions", &error))
    }

    /// What the login owns goes to the role, in every database, so that no data is dropped with it.
    async fn hand_over(&self, connection: &mut PgConnection, name: &str, role: &str) -> Result<(), Fault> {
        let query = sqlx::query_scalar(
            "SELECT DISTINCT COALESCE(datname, current_database())::text FROM pg_shdepend
             JOIN pg_roles ON pg_roles.oid = refobjid LEFT JOIN pg_database ON pg_database.oid = dbid
             WHERE rolname = $1 AND refclassid = 'pg_authid'::regclass",
        );
        let databases: Vec<String> = query
            .bind(name)
            .fetch_all(connection)
            .await
            .map_err(|error| self.fault("list what the login owns", &error))?;
        let (login, role) = (escape_identifier(name), escape_identifier(role));
        for database in databases {
            let statements = format!("REASSIGN OWNED BY {login} TO {role}; DROP OWNED BY {login}");
            self.run(&mut self.connect(Some(&database)).await?, "hand over what the login owns", statements).await?;
        }
        Ok(())
    }

    fn fault(&self, deed: &str, error: &sqlx::Error) -> Fault {
        match error.as_database_error() {
            Some(refusal) => Fault::new(format!("{} refused to {deed}: {}", self.config.name, refusal.message())),
            None => Fault::new(format!("cannot reach {}: {error}", self.config.name)).in_doubt(),
        }
    }
}

//! The MCP servers that are kept for the heartbeat, with an equal share for each user.

use std::collections::BTreeMap;

use hookward_wire::device::{LeftOut, McpServer};

/// No heartbeat carries more.
const MOST_KEPT: usize = 500;

/// The servers that are switched on, as far as there is room.
#[derive(Clone, Default)]
pub struct Inventoried {
    pub servers: Vec<McpServer>,
    pub left_out: LeftOut,
}

/// A user who has few servers leaves the rest of their share to the others.
pub struct ServerShares {
    by_user: Vec<Vec<McpServer>>,
    share: usize,
    found_by_user: BTreeMap<String, u64>,
}

impl ServerShares {
    pub fn new() -> Self {
        Self { by_user: Vec::new(), share: MOST_KEPT, found_by_user: BTreeMap::new() }
    }

    /// Takes one user's servers. `unread` more were past that user's own limit.
    pub fn add(&mut self, mut servers: Vec<McpServer>, unread: u64) {
        let user = servers.first().map(|server| server.user.clone()).unwrap_or_default();
        let found = self.found_by_user.entry(user).or_default();
        *found = found.saturating_add(servers.len() as u64).saturating_add(unread);
        servers.truncate(self.share);
        servers.shrink_to_fit();
        self.by_user.push(servers);
        while self.share > 1 && self.by_user.iter().map(Vec::len).sum::<usize>() > MOST_KEPT {
            self.share -= 1;
            for servers in &mut self.by_user {
                servers.truncate(self.share);
            }
        }
    }

    pub fn finish(self) -> Inventoried {
        let servers: Vec<McpServer> = self.by_user.into_iter().flatten().collect();
        let mut lost_by_user = self.found_by_user;
        for server in &servers {
            lost_by_user.entry(server.user.clone()).and_modify(|lost| *lost -= 1);
        }
        let mcp_servers = lost_by_user.values().copied().fold(0, u64::saturating_add);
        let mut left_out = LeftOut { mcp_servers, ..LeftOut::default() };
        left_out.name_users(lost_by_user);
        Inventoried { servers, left_out }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_with_many_servers_crowds_out_nobody() {
        let servers =
            |user: &str, count| vec![McpServer { user: user.into(), ..McpServer::default() }; count];
        let mut shares = ServerShares::new();
        shares.add(servers("many", 500), 7);
        shares.add(servers("few", 4), 0);
        shares.add(servers("more", 500), 0);
        let kept = shares.finish();
        let count = |user| kept.servers.iter().filter(|server| server.user == user).count();
        assert_eq!([count("many"), count("few"), count("more")], [248, 4, 248]);
        assert_eq!(
            (kept.left_out.mcp_servers, kept.left_out.users),
            (511, vec!["many".into(), "more".into()])
        );
    }
}

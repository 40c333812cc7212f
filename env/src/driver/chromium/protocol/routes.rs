//! Says whose a message is, when several envs share a browser.
//!
//! A reply goes by its id, a new tab or worker by its browser context, a paused request by its frame, and all
//! else by its session.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::message::Message;

/// An env's number in its browser. None is used twice, so that no late reply reaches a newcomer.
pub(super) type Member = u8;
/// The sender of the commands that are no env's.
pub(super) const NOBODY: Member = 0;

/// A frame's beacons may leave after it has gone, so the routes of this many ended frames and sessions stay.
const ENDED_ROUTES: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct Routes {
    contexts: FxHashMap<String, Member>,
    /// By the id of a session, a target or a frame.
    routes: FxHashMap<String, Route>,
    ended: VecDeque<String>,
}

#[derive(Debug, Clone)]
struct Route {
    member: Member,
    /// The session with which it ends.
    parent: String,
}

/// The fields that say what a message is about.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Subject {
    pub session_id: String,
    pub request_id: String,
    frame_id: String,
    browser_context_id: String,
    target_info: TargetInfo,
    reason: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TargetInfo {
    target_id: String,
    browser_context_id: String,
}

impl Subject {
    pub fn of(message: &Message) -> Self {
        let fields = message.params.as_ref().or(message.result.as_ref());
        fields.and_then(|fields| serde_json::from_str(fields.get()).ok()).unwrap_or_default()
    }
}

/// The id of a member's `count`th command. The browser takes only ids that fit 31 bits.
pub(super) fn command_id(member: Member, count: u64) -> u64 {
    (count << Member::BITS | u64::from(member)) & i32::MAX as u64
}

impl Routes {
    /// The member that `message` is for, if that is known. Learns the routes that it opens and ends.
    pub fn follow(&mut self, message: &Message) -> Option<Member> {
        if let Some(id) = message.id {
            let member = id as Member;
            if message.result.as_ref().is_some_and(|it| it.get().starts_with("{\"browserContextId\"")) {
                self.contexts.insert(Subject::of(message).browser_context_id, member);
            }
            return Some(member);
        }
        let session = message.session_id.as_deref();
        let of_session = session.and_then(|session| self.member_of(session));
        match (message.method.as_str(), session) {
            ("Target.attachedToTarget", _) => {
                let Subject { session_id, target_info, .. } = Subject::of(message);
                let member = of_session.or(self.contexts.get(&target_info.browser_context_id).copied())?;
                // A target's id is also that of its top frame, and the one that a worker's requests carry.
                self.add(target_info.target_id, member, &session_id);
                self.add(session_id, member, session.unwrap_or_default());
                Some(member)
            }
            ("Target.detachedFromTarget", _) => {
                let session = Subject::of(message).session_id;
                let member = self.member_of(&session)?;
                self.end(session);
                Some(member)
            }
            ("Page.frameAttached", Some(session)) => {
                self.add(Subject::of(message).frame_id, of_session?, session);
                of_session
            }
            ("Page.frameDetached", Some(_)) => {
                // A frame that is swapped lives on in another process.
                let Subject { frame_id, reason, .. } = Subject::of(message);
                if reason != "swap" {
                    self.end(frame_id);
                }
                of_session
            }
            // The script of a worker's worker is paused under the new worker's id, before that is attached. It is
            // also the id of the request, which has no loader, and unlike a page's requests has no dot.
            ("Network.requestWillBeSent", Some(session)) if has_no_loader(message) => {
                let request = Subject::of(message).request_id;
                if !request.contains('.') && !self.routes.contains_key(&request) {
                    self.add(request, of_session?, session);
                }
                of_session
            }
            (_, Some(_)) => of_session,
            (_, None) => self.member_of(&Subject::of(message).frame_id),
        }
    }

    pub fn forget_context(&mut self, context: &str) {
        self.contexts.remove(context);
    }

    /// Forgets all that is a member's, and gives its contexts.
    pub fn forget_member(&mut self, member: Member) -> Vec<String> {
        self.routes.retain(|_, route| route.member != member);
        self.contexts.extract_if(|_, owner| *owner == member).map(|(context, _)| context).collect()
    }

    fn member_of(&self, id: &str) -> Option<Member> {
        self.routes.get(id).map(|route| route.member)
    }

    fn add(&mut self, id: String, member: Member, parent: &str) {
        // A service worker that is attached again keeps its id.
        self.ended.retain(|ended| *ended != id);
        self.routes.insert(id, Route { member, parent: parent.to_owned() });
    }

    fn end(&mut self, id: String) {
        let below = self.routes.iter().filter(|(_, route)| route.parent == id);
        for child in below.map(|(child, _)| child.clone()).collect::<Vec<_>>() {
            self.end(child);
        }
        self.ended.push_back(id);
        if self.ended.len() > ENDED_ROUTES {
            self.ended.pop_front().and_then(|oldest| self.routes.remove(&oldest));
        }
    }
}

fn has_no_loader(message: &Message) -> bool {
    message.params.as_ref().is_some_and(|params| params.get().contains(r#""loaderId":"""#))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn follow(routes: &mut Routes, message: Value) -> Option<Member> {
        routes.follow(&serde_json::from_str(&message.to_string()).unwrap())
    }

    /// Gives `member` a context, and in it a tab with one frame. All three are named after `name`.
    fn open(routes: &mut Routes, member: Member, name: &str) {
        let (session, frame) = (format!("{name} session"), format!("{name} frame"));
        let tab = json!({"sessionId": session, "targetInfo": {"targetId": name, "browserContextId": name}});
        for message in [
            json!({"id": command_id(member, 1), "result": {"browserContextId": name}}),
            json!({"method": "Target.attachedToTarget", "params": tab}),
            json!({"method": "Page.frameAttached", "sessionId": session, "params": {"frameId": frame}}),
        ] {
            assert_eq!(follow(routes, message), Some(member));
        }
    }

    fn owner(routes: &mut Routes, frame: &str) -> Option<Member> {
        follow(routes, json!({"method": "Fetch.requestPaused", "params": {"frameId": frame}}))
    }

    #[test]
    fn an_id_names_its_sender_however_long_the_run() {
        for (member, count) in [(1, 1), (255, 1 << 23), (7, u64::from(u32::MAX) * 9)] {
            let id = command_id(member, count);
            assert!(i32::try_from(id).is_ok());
            assert_eq!(follow(&mut Routes::default(), json!({"id": id})), Some(member));
        }
    }

    #[test]
    fn a_request_goes_to_the_member_of_its_frame_and_to_no_other() {
        let routes = &mut Routes::default();
        open(routes, 1, "a");
        open(routes, 2, "b");
        let frames = ["a", "a frame", "b", "b frame", "c"];
        assert_eq!(frames.map(|frame| owner(routes, frame)), [Some(1), Some(1), Some(2), Some(2), None]);
        assert_eq!(routes.forget_member(1), ["a"]);
        assert_eq!(frames.map(|frame| owner(routes, frame)), [None, None, Some(2), Some(2), None]);
    }

    #[test]
    fn routes_outlast_their_tab_but_do_not_pile_up() {
        let routes = &mut Routes::default();
        open(routes, 1, "kept");
        for name in (0..ENDED_ROUTES).map(|number| number.to_string()) {
            open(routes, 2, &name);
            routes.forget_context(&name);
            let params = json!({"sessionId": format!("{name} session")});
            follow(routes, json!({"method": "Target.detachedFromTarget", "params": params}));
            assert_eq!(owner(routes, &format!("{name} frame")), Some(2));
        }
        assert_eq!((routes.routes.len(), routes.contexts.len()), (ENDED_ROUTES + 3, 1));
        assert_eq!(owner(routes, "kept frame"), Some(1));
    }
}

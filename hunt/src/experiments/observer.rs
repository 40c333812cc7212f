//! Adds each step to the history of its episode, and adds to the step what the oracles then see.

use domgym_env::{
    Activity, Env, MARKER_ELEMENT, NodeKind, Notation, Result, Signal, SignalKind, Start, Step,
};

use super::history::History;
use super::moment::Moment;
use super::oracles;
use super::rights::Rights;
use crate::store::trajectory::touched_page;

impl History {
    /// The history of an episode that has just begun.
    pub async fn begin(env: &mut Env, start: &mut Start) -> Result<Self> {
        let (mut history, page) = (Self::default(), start.observation.view.page.clone());
        let moment = Moment {
            page,
            activity: Activity { loaded: true, ..start.activity.clone() },
            ..Moment::default()
        };
        history.add(env, moment, &mut start.signals, &mut start.suspicions).await?;
        Ok(history)
    }

    pub async fn observe(&mut self, env: &mut Env, step: &mut Step) -> Result<()> {
        if step.terminated || !touched_page(&step.record) {
            return Ok(());
        }
        let moment = Moment {
            record: Some(step.record.clone()),
            page: step.observation.view.page.clone(),
            writes: step.writes.clone(),
            activity: step.activity.clone(),
            ..Moment::default()
        };
        self.add(env, moment, &mut step.signals, &mut step.suspicions).await
    }

    async fn add(
        &mut self,
        env: &mut Env,
        mut moment: Moment,
        signals: &mut Vec<Signal>,
        suspicions: &mut Vec<Signal>,
    ) -> Result<()> {
        moment.notation = Notation::of(&env.config().locale);
        moment.role = env.session().role().map(|name| Rights::of(name, &env.config().roles[name]));
        // Each question costs a round trip, so it is asked only of a page that may have an answer.
        let types_element = |it: &Moment| it.typed().is_some_and(|(_, value)| value.is_element());
        if moment.page.text.contains("**''")
            || types_element(&moment)
            || self.moments.iter().any(|it| types_element(it))
        {
            moment.markers = texts(env, MARKER_ELEMENT).await?;
        }
        if moment.page.content.iter().any(|node| node.kind == NodeKind::Table) {
            moment.sorted_by = texts(env, oracles::SORTED_HEADERS).await?;
        }
        if oracles::may_have_stray_text(&moment.page) {
            moment.code = texts(env, oracles::CODE).await?;
        }
        self.push(moment);
        if self.is_disturbed() {
            signals.clear();
            suspicions.clear();
        }
        if self.has_roles() {
            // A role is meant to be refused, and goes where no link of its own leads. We made up a repeated request.
            let is_own = self.now().activity.repeated.is_none();
            signals.retain(|it| {
                is_own && matches!(it.kind, SignalKind::ServerError | SignalKind::Hang | SignalKind::Crash)
            });
            suspicions.clear();
        }
        let mut found = oracles::check(self);
        for signal in &mut found {
            signal.typed.extend(env.session().typed_in(signal));
        }
        // The user's own rule has the better words for it.
        found.retain(|it| {
            it.kind != SignalKind::BadText || signals.iter().all(|other| other.kind != SignalKind::Invariant)
        });
        let was_provoked =
            |kind| kind == SignalKind::DoubleSubmit && self.condition_at(self.moments.len() - 1).is_some();
        suspicions.retain(|it| !was_provoked(it.kind) && found.iter().all(|other| other.kind != it.kind));
        signals.extend(found);
        Ok(())
    }
}

async fn texts(env: &mut Env, selector: &str) -> Result<Vec<String>> {
    let texts = env.session_mut().dom().texts(selector).await?;
    Ok(texts.iter().map(|text| env.session().secrets().masked(text)).collect())
}

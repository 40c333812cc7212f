//! Poses a task of its own on a page, and plays it in several environments on one runtime.
//!
//! `cargo run --release --example own_task`

use domgym_env::{Action, Config, Env, Observation, Page, Progress, Reward, Task, layout};
use tokio::task::JoinSet;

const PAGE: &str = concat!("file://", env!("CARGO_MANIFEST_DIR"), "/examples/own_task.html");
const COLOURS: [&str; 3] = ["red", "green", "blue"];
const ENVS: u64 = 3;
const EPISODES: usize = 4;

/// Order the paint that the goal names.
#[derive(Default)]
struct OrderPaint {
    colour: &'static str,
}

impl Task for OrderPaint {
    fn begin(&mut self, seed: u64) {
        self.colour = COLOURS[seed as usize % COLOURS.len()];
    }

    fn judge(&mut self, page: &Page, _: &serde_json::Value) -> Result<Progress, String> {
        let success = page.text.split_once("Ordered: ").map(|(_, ordered)| ordered == self.colour);
        let reward = success.map_or(0.0, |right| if right { 1.0 } else { -1.0 });
        Ok(Progress { goal: Some(format!("Order {} paint.", self.colour)), reward, success })
    }
}

/// A policy that reads the arrays: it acts on the control whose name best matches the goal.
fn choose(observation: &Observation, goal_share: usize) -> Action {
    let score = |action: &Action| match action {
        Action::Slot(slot, _) => observation.elements[[*slot, goal_share]],
        Action::Page(_) => 0.0,
    };
    observation.actions().max_by(|a, b| score(a).total_cmp(&score(b))).expect("one action is always valid")
}

/// How many episodes were solved.
async fn play(seed: u64) -> domgym_env::Result<usize> {
    let config = Config {
        max_steps: 5,
        verbs: Some(vec!["click".into()]),
        reward: Reward { task: 1.0, ..Reward::ZERO },
        coverage: false,
        ..Config::new(PAGE)
    };
    let columns = layout::element_columns();
    let goal_share = columns.iter().position(|name| name == "goal.share").expect("the layout has it");
    let mut env = Env::with_task(config, Box::new(OrderPaint::default()))?;
    let mut solved = 0;
    for episode in 0..EPISODES {
        let mut observation = env.reset((episode == 0).then_some(seed)).await?.observation;
        while env.is_running() {
            let step = env.step(choose(&observation, goal_share)).await?;
            let goal = observation.view.goal.as_deref().unwrap_or_default();
            println!("env {seed}: {goal:<18} {:<20} {:+}", step.record.description, step.reward.total());
            solved += usize::from(step.success == Some(true));
            observation = step.observation;
        }
    }
    env.close().await;
    Ok(solved)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let players: JoinSet<_> = (0..ENVS).map(play).collect();
    let solved: usize = players.join_all().await.into_iter().sum::<Result<_, _>>()?;
    println!("solved {solved} of {}", ENVS as usize * EPISODES);
    Ok(())
}

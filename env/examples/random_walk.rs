//! Takes random actions on a page and prints what each led to.
//!
//! `cargo run --release --example random_walk -- localhost:3000 [STEPS]`

use std::time::Instant;

use domgym_env::{Config, Env};
use rand::SeedableRng;
use rand::seq::IteratorRandom;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut args = std::env::args().skip(1);
    let url = args.next().ok_or("give the address of an app")?;
    let max_steps = args.next().map_or(Ok(20), |steps| steps.parse())?;
    let mut env = Env::new(Config { max_steps, ..Config::new(url) })?;
    let mut rng = rand::rngs::ChaCha8Rng::seed_from_u64(1);

    let mut observation = env.reset(Some(1)).await?.observation;
    while let Some(action) = observation.actions().choose(&mut rng) {
        let began = Instant::now();
        let step = env.step(action).await?;
        let (milliseconds, record) = (began.elapsed().as_millis(), &step.record);
        println!(
            "{milliseconds:>5} ms {:+.2} {:<9} {}",
            step.reward.total(),
            record.outcome.name(),
            record.description
        );
        let notes = record.obstacle.iter().chain(&step.observation.view.page.warnings);
        for note in notes.chain(step.signals.iter().map(|signal| &signal.message)) {
            println!("{:>25}{}", "", domgym_env::text::printable(note));
        }
        if step.terminated || step.truncated {
            break;
        }
        observation = step.observation;
    }
    env.close().await;
    Ok(())
}

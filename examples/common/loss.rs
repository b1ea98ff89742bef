//! The flags that choose a loss.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use saturating_splines::loss::{Gamma, Logistic, Loss, Poisson, PseudoHuber, Squared, Tweedie};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum LossName {
    Squared,
    Logistic,
    Multinomial,
    PseudoHuber,
    Poisson,
    Gamma,
    Tweedie,
}

/// A loss and its parameter.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct LossOptions {
    /// What to minimise
    #[arg(long, default_value = "squared")]
    pub loss: LossName,
    /// Where pseudo-Huber turns from squared to linear, in the target's units [default: from the data]
    #[arg(long, value_name = "D", allow_negative_numbers = true)]
    pub delta: Option<f64>,
    /// Tweedie's variance power, between 1 and 2 [default: 1.5]
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    pub power: Option<f64>,
}

impl LossOptions {
    /// Refuses a parameter of another loss.
    pub fn check(&self) -> Result<()> {
        let Self { loss, delta, power } = *self;
        ensure!(
            delta.is_none() || loss == LossName::PseudoHuber,
            "--delta needs --loss pseudo-huber"
        );
        ensure!(power.is_none() || loss == LossName::Tweedie, "--power needs --loss tweedie");
        Ok(())
    }

    /// The loss, if it is one of a single prediction per row.
    pub fn build(&self) -> Result<Arc<dyn Loss>> {
        self.check()?;
        let Self { loss, delta, power } = *self;
        Ok(match loss {
            LossName::Multinomial => bail!("only `fit` has --loss multinomial"),
            LossName::Squared => Arc::new(Squared),
            LossName::Logistic => Arc::new(Logistic),
            LossName::PseudoHuber => Arc::new(delta.map_or_default(PseudoHuber::new)),
            LossName::Poisson => Arc::new(Poisson),
            LossName::Gamma => Arc::new(Gamma),
            LossName::Tweedie => Arc::new(Tweedie::new(power.unwrap_or(1.5))),
        })
    }
}

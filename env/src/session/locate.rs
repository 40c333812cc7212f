//! Resolves a locator on the present page.

use super::Session;
use crate::action::Interaction;
use crate::error::Result;
use crate::locator::{Candidates, Closeness, Locator, Miss};

impl Session {
    /// The index on the present [`page`](Self::page) of the control that `interaction` names, and how well its
    /// name matches. The control may be disabled, covered or out of scope.
    pub async fn locate(
        &mut self,
        interaction: &Interaction<Locator>,
    ) -> Result<Result<(usize, Closeness), Miss>> {
        let page = self.page.clone();
        let mut candidates = match Candidates::new(&page, self.unmasked_page(), interaction) {
            Ok(candidates) => candidates,
            Err(miss) => return Ok(Err(miss)),
        };
        let Some(near) = &candidates.near else { return Ok(candidates.choose()) };
        let distances = self.dom().distances(&candidates.controls(), near).await?;
        Ok(candidates.keep_nearest(&distances).and_then(|()| candidates.choose()))
    }
}

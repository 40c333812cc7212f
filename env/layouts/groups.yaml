# The groups of columns that the setting `without` leaves out. A name stands for all columns that begin with it.
visits:
  elements: tries change.actions
  page: state controls.{untried,untried_alike} region tried episode.since_novelty
  history: novel
time:
  elements: appeared tries.recency change.recency
  page: episode
history:
  elements: change
  page: content.{changed,altered} altered
  history: present verb outcome novel role
geometry:
  elements: x y width height tree.{x,y} axis
  page: scroll
looks:
  elements: looks described
words:
  elements: name meaning

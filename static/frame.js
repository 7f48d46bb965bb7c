// Filters change the address without a page load, so links to other clusters catch up on use.
"use strict";

document.querySelector("details.cluster")?.addEventListener("toggle", ({ target }) => {
  for (const link of target.querySelectorAll("a[data-same-page]")) link.search = location.search;
});

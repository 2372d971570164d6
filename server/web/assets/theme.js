// Loaded before the page is painted, so that a chosen theme never flashes.
try {
  document.documentElement.dataset.theme = localStorage.getItem("postern-theme") ?? "system";
} catch {
  // Storage is turned off, so the system's theme applies.
}

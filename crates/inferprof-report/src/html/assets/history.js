// Each jump within the page is an entry of the browser's history, so that Back undoes it and Forward makes it again.

/** Each of these notes the state of a part, and returns the function that brings that state back. */
const keepers = [];
/** The entries of an earlier load of the page are still in the history, but what they stood for is gone. */
const visit = Math.random();
const snapshots = [];
let position = 0;

function snapshot() {
  const [restorers, top, focused] = [keepers.map((keep) => keep()), scrollY, document.activeElement];
  snapshots[position] = () => {
    restorers.forEach((restore) => restore());
    focused?.focus({ preventScroll: true });
    scrollTo(0, top);
  };
}

/** Returns a function that carries out `action` as a jump. */
function jump(action) {
  return () => {
    snapshot();
    history.scrollRestoration = "manual";
    history.replaceState({ visit, position }, "");
    history.pushState({ visit, position: ++position }, "");
    action();
  };
}

addEventListener("popstate", ({ state }) => {
  if (state?.visit !== visit) return;
  snapshot();
  position = state.position;
  snapshots[position]?.();
});


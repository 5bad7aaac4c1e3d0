import { render } from "preact";
import type { Page, ToWebview } from "../schema/page.ts";
import { anchorOf } from "./attempt.tsx";
import { recall, remember, send } from "./host.ts";
import { RoundView } from "./round-page.tsx";
import { TaskView } from "./task-page.tsx";

const main = document.querySelector("main") as HTMLElement;
let isFirst = true;

function show(page: Page): void {
  function toggle(trial: string, isOpen: boolean): void {
    remember({ open: { ...recall().open, [trial]: isOpen } });
    show(page);
  }
  if (page.kind === "round") render(<RoundView {...page} />, main);
  else if (page.kind === "problem") render(<p role="alert">{page.message}</p>, main);
  else render(<TaskView page={page} open={recall().open ?? {}} onToggle={toggle} />, main);
}

window.addEventListener("message", ({ data: { page, goTo } }: MessageEvent<ToWebview>) => {
  if (goTo) {
    const { place, open } = recall();
    const isSamePage = place?.round === goTo.round && place.task === goTo.task;
    const cited = page.kind === "task" && page.attempts.find(({ attempt }) => attempt === goTo.attempt);
    remember({ place: goTo, open: { ...(isSamePage && open), ...(cited && { [cited.trial.id]: true }) } });
  }
  show(page);

  if (goTo) {
    // A trial that broke before its first step is cited as step 1.
    const spot = [anchorOf(goTo.attempt, goTo.step), anchorOf(goTo.attempt)]
      .map((id) => document.getElementById(id))
      .find(Boolean);
    if (spot) spot.scrollIntoView();
    else window.scrollTo(0, 0);
    (spot ?? document.querySelector("h1"))?.focus({ preventScroll: true });
  } else if (isFirst) window.scrollTo(0, recall().scroll ?? 0);
  isFirst = false;
});

window.addEventListener("scrollend", () => remember({ scroll: window.scrollY }));
send({ type: "ready" });

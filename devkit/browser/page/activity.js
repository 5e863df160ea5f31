// Animations, smooth scrolling and media; and `readActivity`, which returns the `PageActivity` of `probe.py`.

const MAX_URLS_BEING_READ = 200;

// The browser reports the end of its own smooth scroll. A scripted scroll is recognised by the rate of its events.
let scriptedScrollDeadline = 0;
let smoothScrollDeadline = 0;
function recordScroll() {
  const loop = getLoop(recordScroll);
  const isContinued = getTime() - loop.lastActiveAt < BUDGETS.scrollStep && getLoopAge(loop) > 1;
  const isWithinBudget = getLoopAge(loop) < BUDGETS.animatingLoop;
  loop.lastActiveAt = getTime();
  smoothScrollDeadline = isWithinBudget ? getTime() + BUDGETS.animatingLoop : 0;
  if (isContinued && isWithinBudget) scriptedScrollDeadline = getTime() + BUDGETS.scrollEnd;
}
addListener(window, "scroll", recordScroll, { capture: true, passive: true });
addListener(window, "scrollend", () => (smoothScrollDeadline = 0), { capture: true, passive: true });

const awaitedAnimations = new WeakMap();

// Waiting for a toast's countdown to end would remove the toast from the screenshot.
function isToastCountdown(effect) {
  const { width, height } = effect.target.getBoundingClientRect();
  if (width * height > (innerWidth * innerHeight) / 3) return false; // a splash screen
  const lastKeyframe = effect.getKeyframes().at(-1) ?? {};
  if (lastKeyframe.opacity === "0" || lastKeyframe.visibility === "hidden") return true;
  const toast = effect.target.parentElement?.closest("[role=alert], [role=status], [class*=toast i], [class*=snackbar i]");
  return !!toast && !effect.target.textContent.trim();
}

function shouldAwaitAnimation(animation, remainingTime) {
  const { effect, timeline, playState, playbackRate, currentTime } = animation;
  if (playState !== "running" || !effect?.target || !(timeline instanceof DocumentTimeline)) return false;
  const { endTime } = effect.getComputedTiming();
  const timeToEnd = (playbackRate < 0 ? currentTime : endTime - currentTime) / Math.abs(playbackRate);
  const isToast = endTime > BUDGETS.toastAnimation && endTime < Infinity && isToastCountdown(effect);
  const isWithinBudget = isToast ? currentTime <= BUDGETS.toastFadeIn : timeToEnd < remainingTime - BUDGETS.animationMargin;
  if (!isWithinBudget) return false;
  const loop = getLoop(`${animation.animationName ?? animation.transitionProperty ?? animation.id} ${effect.target.localName}`);
  loop.lastActiveAt = getTime();
  // A script that starts one finite animation after another is an endless animation.
  if (!awaitedAnimations.has(animation)) awaitedAnimations.set(animation, getLoopAge(loop) < BUDGETS.idleLoop);
  return awaitedAnimations.get(animation);
}

// Gives `stallTime`, which the tab's `PageClock` measured, back to the work that was awaited during the stall.
function extendDeadlines(stallTime) {
  if (!stallTime) return;
  const stalledAt = getTime() - stallTime;
  for (const work of [...browserTasks, ...streams.values()]) {
    if (work.deadline > stalledAt - BUDGETS.timer) work.deadline += Math.min(stallTime, getTime() - work.createdAt);
  }
  for (const loop of loops.values()) if (loop.startedAt < stalledAt) loop.startedAt += stallTime;
}

function classifyTimer({ isEndless, isRepeating, loop }) {
  if (isEndless || (isRepeating && !loop.isFinite)) return "loop";
  return isRepeating ? "stream" : "timer";
}

function listRenderingTasks(roots, remainingTime) {
  const animations = roots.flatMap((root) => root.getAnimations());
  const awaitsMedia = getTime() < BUDGETS.media;
  const isLoadingVideo = (video) => video.networkState === video.NETWORK_LOADING && video.readyState < video.HAVE_CURRENT_DATA;
  const tasks = [];
  if (getTime() < renderSliceDeadline) tasks.push("rendering");
  // Not `some`: each animation must be recorded in its loop.
  if (animations.filter((animation) => shouldAwaitAnimation(animation, remainingTime)).length) tasks.push("an animation");
  if (getTime() < Math.max(scriptedScrollDeadline, smoothScrollDeadline)) tasks.push("scrolling");
  if (awaitsMedia && document.fonts?.status === "loading") tasks.push("a font");
  if (awaitsMedia && [...document.querySelectorAll("video")].some(isLoadingVideo)) tasks.push("a video");
  return tasks;
}

function readActivity(roots, remainingTime) {
  const tasks = new Set();
  const updateSources = { timer: "", stream: "", loop: externalSource };
  for (const timer of timers.values()) {
    if (timer.isTask) tasks.add(timer.description);
    else if (timer.dueAt - getTime() < remainingTime) {
      updateSources[classifyTimer(timer)] = `${timer.description} of ${Math.round(timer.delay)} ms`;
    }
  }
  for (const { description, deadline } of [...browserTasks, ...streams.values()]) {
    if (getTime() < deadline) tasks.add(description);
    else updateSources.stream = description;
  }
  countMutations(mutationObserver.takeRecords());
  return {
    tasks: [...tasks, ...listRenderingTasks(roots, remainingTime)],
    ...updateSources,
    contentChangeCount: counters.contentChangeCount,
    hasHotReload,
    sharedWorkerUrls,
    urlsBeingRead: [...urlsBeingRead.values()].slice(-MAX_URLS_BEING_READ),
  };
}

// Timers, animation frames and idle callbacks.

const timers = new Map();
let runningTimer = null;

function removeTimer(key) {
  const timer = timers.get(key);
  if (!timers.delete(key)) return;
  timer.loop.timerCount--;
  timer.loop.lastActiveAt = getTime();
}

// `idSpace` groups the schedulers that share one sequence of ids.
function trackScheduler(name, cancelName, idSpace, description) {
  const isInterval = name === "setInterval";
  proxyMethod(window, name, {
    apply(native, _receiver, [callback, ...rest]) {
      const delay = idSpace === "timer" ? Math.max(0, +rest[0] || 0) : 0;
      if (typeof callback !== "function") {
        if (idSpace === "timer" && !isInterval) window.setTimeout(() => {}, delay); // tracked in place of code in a string
        return Reflect.apply(native, window, [callback, ...rest]);
      }
      const code = getFunctionSource(callback);
      const isRescheduled = runningTimer?.code === code && runningTimer.name === name && !code.includes("[native code]");
      const loop = isRescheduled ? runningTimer.loop : getLoop(code.slice(0, 200) + new Error().stack);
      // An interval that can clear itself is equivalent to a chain of timers.
      loop.isFinite = isInterval && code.includes("clearInterval");
      const timer = { name, code, loop, delay, description, isEndless: isInterval && !loop.isFinite };
      function startRound() {
        timer.dueAt = getTime() + delay;
        timer.isTask = !timer.isEndless && delay <= BUDGETS.timer && shouldAwaitRound(loop, delay);
        timer.isRepeating = isInterval || loop.roundCount > 1;
      }
      function runCallback(...args) {
        if (!isInterval) removeTimer(idSpace + id);
        loop.roundCount++;
        // Load makes a chain of timers take longer, but no more likely to be endless. Animations follow wall time.
        const lateness = idSpace === "timer" ? getTime() - timer.dueAt : 0;
        if (lateness > BUDGETS.timerLateness && loop.totalLateness < BUDGETS.growingLoop) {
          loop.totalLateness += lateness;
          loop.startedAt += lateness;
        }
        runningTimer = timer;
        try {
          return Reflect.apply(callback, this, args);
        } finally {
          runningTimer = null;
          if (isInterval) startRound();
        }
      }
      const id = Reflect.apply(native, window, [runCallback, ...rest]);
      startRound();
      loop.timerCount++;
      timers.set(idSpace + id, timer);
      return id;
    },
  });
  observeCalls(window, cancelName, (_receiver, _result, [id]) => removeTimer(idSpace + id));
}

trackScheduler("setTimeout", "clearTimeout", "timer", "a timer");
trackScheduler("setInterval", "clearInterval", "timer", "an interval");
trackScheduler("requestAnimationFrame", "cancelAnimationFrame", "frame", "a scripted animation");
trackScheduler("requestIdleCallback", "cancelIdleCallback", "idle", "an idle callback");

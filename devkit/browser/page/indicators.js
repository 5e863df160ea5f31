// Loading indicators, and the confidence that each means that the page is loading.

const LOADING_WORD = new RegExp(
  "^\\W*(loading|please wait|one moment|just a (moment|sec)|fetching|cargando|chargement|carregando|caricamento|" +
    "wird geladen|laden|lädt|загрузка|加载中|正在加载|読み込み中|로딩)",
  "i",
);
const TRAILING_ELLIPSIS = /(\.\.\.|…)\W*$|^(\.\.\.|…)\s*\w+ing$/;
const IN_PROGRESS = new RegExp(
  "^\\W*(sav|redirect|(re)?connect|prepar|process|initiali[sz]|start|sign|logg|check|search|generat|think|sync|updat|" +
    "render|compil|build|work|retriev|gett|comput|calculat|authenticat|verify|submitt|(up|down)load|boot|crunch)ing\\b",
  "i",
);
const SKELETON = /(^|[\s_-])(skeleton|shimmer|placeholder-(glow|wave))|Skeleton/;
const SPINNER = /(^|[\s_-])(spin(ner|ning)?|(pre)?loader|loading|throbber|nprogress|htmx-indicator|indeterminate)($|[\s_-])|Spinner/i;

// The values of `Confidence` in `verdicts/page_state.py`. An indicator that `isExplicit` says in words that it is one.
const [LOW, MEDIUM, HIGH] = [1, 2, 3];
const MAX_SPARSE_LETTERS = 200; // outside PAGE_CHROME
const PAGE_CHROME = "header, nav, footer, aside, [role=banner], [role=navigation], [role=contentinfo]";
const ITEM_CONTAINER = "button, a, li, td:not([colspan]), [role=gridcell], label"; // an indicator in one concerns only that item

function getTextIndicator(text, element) {
  if (text.length > 80) return null;
  const description = JSON.stringify(text);
  const word = LOADING_WORD.exec(text);
  if (TRAILING_ELLIPSIS.test(text)) {
    const loading = word || /\bloading\W*$|^\W*waiting\W*$/i.test(text);
    if (!loading && !/ing\b/i.test(text)) return null;
    if (element?.closest("pre, code, samp, textarea, [role=log], #log, #logs, .log, .logs")) return null;
    if (loading) return { description, confidence: HIGH, isExplicit: !element?.closest(ITEM_CONTAINER), isInItem: !!element?.closest("button") };
    // On a full page, "Building…" is more likely the state of something else than of the page.
    if (IN_PROGRESS.test(text)) return { description, confidence: LOW, confidenceIfSparse: HIGH };
    return /^\W*(await|wait)ing\b/i.test(text) ? { description, confidence: LOW } : null;
  }
  if (!(word || /\bloading$/i.test(text)) || text.split(" ").length > 8) return null;
  const isBareWord = word && (!/\p{L}/u.test(text.slice(word[0].length)) || /please wait/i.test(text));
  if (element?.closest("a, nav, td:not([colspan]), th, label")) return { description, confidence: LOW };
  if (element?.closest("h1, h2, h3, h4, li")) return { description, confidence: LOW, confidenceIfSparse: isBareWord && MEDIUM };
  return { description, confidence: isBareWord ? HIGH : MEDIUM };
}

function getElementIndicator(element) {
  if (!element.hasAttributes() && element.localName.length < 7) return null;
  const getAttribute = (name) => element.getAttribute(name) ?? "";
  if (getAttribute("aria-busy") === "true") return { description: "aria-busy", confidence: HIGH, isInItem: !!element.closest(ITEM_CONTAINER) };
  if (getAttribute("data-test-script-state") === "running") return { description: "a running Streamlit script", confidence: HIGH };
  const names = `${element.localName} ${element.id} ${getAttribute("class")}`;
  if (SKELETON.test(names) || (names.includes("animate-pulse") && element.offsetWidth > 40)) {
    if (!element.textContent.trim()) return { description: "a skeleton", confidence: HIGH };
  }
  // A bar that has a value may be content, such as a quota.
  if (element.localName === "progress" || getAttribute("role") === "progressbar") {
    const value = +getAttribute("value") || +getAttribute("aria-valuenow");
    const isComplete = value >= (+getAttribute("max") || +getAttribute("aria-valuemax") || (getAttribute("value") ? 1 : 100));
    const isAnimated = !value && !element.closest(ITEM_CONTAINER) && element.getAnimations({ subtree: true }).length > 0;
    return isComplete ? null : { description: "a progress bar", confidence: value ? LOW : MEDIUM, isAnimated };
  }
  const hasSpinnerName = SPINNER.test(names) && element.textContent.length < 200;
  if (hasSpinnerName || LOADING_WORD.test(getAttribute("aria-label") || getAttribute("alt"))) return { description: "a spinner", confidence: MEDIUM };
  return null;
}

// A spinner with any class name: small, without text, and rotating endlessly.
function findRotatingElement(roots) {
  return roots
    .flatMap((root) => root.getAnimations())
    .find(({ effect, playState }) => {
      if (playState !== "running" || effect?.getComputedTiming().endTime !== Infinity) return false;
      const [box, text] = [getVisibleBox(effect.target), effect.target.textContent.trim()];
      if (!isInViewport(box) || box.width > 120 || (text && !LOADING_WORD.test(text))) return false;
      const isFast = effect.getComputedTiming().duration <= 2500;
      return isFast && /rotate|turn|deg/.test(JSON.stringify(effect.getKeyframes())) && !isCovered(effect.target, box);
    })?.effect.target;
}

// A toast leaves its spinner rotating under the check mark that replaces it.
function isCovered(element, box) {
  const stack = document.elementsFromPoint(box.left + box.width / 2, box.top + box.height / 2);
  const isOpaque = (upper) => upper.offsetWidth <= 120 && getComputedStyle(upper).backgroundColor.startsWith("rgb(");
  return stack.slice(0, Math.max(stack.indexOf(element), 0)).some((upper) => !element.contains(upper) && isOpaque(upper));
}

// A spinner is not decoration if its label says so, or if it is all the content of an app (`isAlone`).
function getSpinnerIndicator(element, isAlone, isSparse) {
  if (element.closest(ITEM_CONTAINER)) return { description: "a spinner", confidence: MEDIUM };
  const container = element.closest("[role=status], [role=progressbar], [aria-label]") ?? element;
  const isExplicit = LOADING_WORD.test(container.ariaLabel ?? container.textContent.trim());
  const isUnambiguous = isExplicit || container.matches("[role=progressbar]:not([aria-valuenow])") || (isAlone && !element.closest(PAGE_CHROME));
  return { description: "a spinner", confidence: isUnambiguous && isSparse ? HIGH : MEDIUM, isAnimated: true };
}

// React or Vue has mounted and rendered nothing, as a router does until its first page has data.
const findEmptyRoot = () =>
  [...document.querySelectorAll(APP_ROOT)].find(
    (root) =>
      !root.childElementCount &&
      !root.textContent.trim() &&
      Object.keys(root).some((key) => /^__(reactContainer|vue_app)/.test(key)),
  );

// An element that has no size until its content arrives, such as a Turbo frame.
const hasEmptyBusyElement = () => [...document.querySelectorAll("[aria-busy=true]:empty")].some((element) => {
  const { top } = element.getBoundingClientRect();
  return element.checkVisibility({ visibilityProperty: true }) && top >= 0 && top < innerHeight;
});

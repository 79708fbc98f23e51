// What is picked and searched for, and the controls around the panes.

class Page {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    /** @type {Filter} */
    this.filter = { event: 0, tasks: null, slots: null };
    this.filterNames = { tasks: "", slots: "" };
    this.sums = new Sums(profile, this.filter);
    this.palette = new Palette(profile);
    /** Whether each function matches the search. Null if there is none. @type {Uint8Array | null} */
    this.matching = null;
    /** A function, or 0. */
    this.picked = 0;

    this.activity = new ActivityPane(this);
    this.family = new FamilyPane(this);
    this.flame = new FlamePane(this);
    this.functions = new FunctionPane(this);
    this.source = new SourcePane(this);

    this.describeProfile();
    this.listenToControls();
    this.listenToKeys();
    const dark = matchMedia("(prefers-color-scheme: dark)");
    dark.addEventListener("change", () => this.setTheme(dark.matches));
    this.setTheme(dark.matches);
    this.flame.scroller.focus();
  }

  describeProfile() {
    const { title, events, warnings, recordings, selection, accounts, elapsed, advice } = this.profile.data;
    document.title = `${title} · opkin`;
    byId("title").textContent = byId("title").title = title;
    byId("event").append(...events.map(({ name }) => new Option(name)));
    byId("event").hidden = events.length < 2;
    byId("warning").hidden = warnings.length === 0;
    byId("warning").textContent = `${counted(warnings.length, "warning")}: ${warnings.join(" · ")}`;
    byId("warnings").append(...warnings.map((text) => make("li", "", text)));
    byId("recordings").append(...recordings.map((text) => make("li", "", text)));
    if (selection) byId("recordings").append(make("li", "", `Selection: ${selection}`));
    byId("elapsed").textContent = advice ? `${elapsed}: ${advice}` : elapsed;
    byId("totals").title = selection;
    byId("accounts").textContent = accounts;
  }

  listenToControls() {
    /** @type {HTMLSelectElement} */
    const events = byId("event");
    events.addEventListener("change", () => {
      this.filter.event = events.selectedIndex;
      this.sum();
    });
    /** @type {HTMLInputElement} */
    const search = byId("search");
    search.addEventListener("input", () => this.search(search.value));
    onKeys(search, {
      Enter: () => byId("function-list").focus(),
      Escape: () => {
        this.search((search.value = ""));
        this.flame.scroller.focus();
      },
    });
    for (const [button, dialog] of [
      ["show-accounting", "accounting"],
      ["warning", "accounting"],
      ["show-help", "help"],
    ]) {
      byId(button).addEventListener("click", () => /** @type {HTMLDialogElement} */ (byId(dialog)).showModal());
    }
    byId("theme").addEventListener("click", () => this.setTheme(document.documentElement.dataset.theme !== "dark"));
    resizeWith(
      byId("side-grip"),
      "--side",
      () => byId("family").offsetWidth,
      (event) => event.clientX,
    );
    resizeWith(
      byId("lower-grip"),
      "--lower",
      () => byId("lower").offsetHeight,
      (event) => innerHeight - event.clientY,
    );
  }

  listenToKeys() {
    /** @type {Record<string, () => void>} */
    const shortcuts = {
      "/": () => byId("search").focus(),
      "?": () => byId("show-help").click(),
      a: () => byId("show-accounting").click(),
      b: () => this.flame.reroot(!this.flame.bottomUp, this.flame.start),
      m: () => this.flame.toggleStart(),
      t: () => byId("theme").click(),
    };
    document.addEventListener("keydown", (event) => {
      const isModified = event.ctrlKey || event.metaKey || event.altKey;
      // The browser's own search cannot see into the graph, or rows that are out of view.
      const key = isModified ? event.key === "f" && !event.altKey && "/" : event.key.toLowerCase();
      const isTyping = event.target === byId("search") || document.querySelector("dialog[open]") !== null;
      if (key && shortcuts[key] && !isTyping) {
        event.preventDefault();
        shortcuts[key]();
      }
    });
  }

  /** @param {boolean} dark */
  setTheme(dark) {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    this.palette = new Palette(this.profile);
    const kinds = Object.keys(Palette.hues).filter((kind) =>
      this.profile.data.images.some((image) => image.kind === kind),
    );
    const entries = kinds.map((kind) => {
      const swatch = span("swatch");
      swatch.style.background = this.palette.ofKind(kind);
      return span("", swatch, kind);
    });
    byId("legend").replaceChildren(...entries);
    this.show();
  }

  /** @param {Uint8Array | null} tasks @param {string} name */
  pickTasks(tasks, name) {
    this.filter.tasks = tasks;
    this.filterNames.tasks = name;
    this.sum();
  }

  /** @param {[number, number] | null} slots @param {string} name */
  pickSlots(slots, name) {
    this.filter.slots = slots;
    this.filterNames.slots = name;
    this.sum();
  }

  /** @param {number} id */
  pickFunction(id) {
    this.picked = id;
    this.source.update();
    this.source.showHottestLine();
    this.functions.showPicked();
    this.flame.paint();
  }

  /** @param {string} text */
  search(text) {
    const matches = matcherFor(text.trim());
    const names = this.profile.data.functions.name;
    this.matching = matches && Uint8Array.from(names, (name, id) => Number(this.profile.isCode(id) && matches(name)));
    this.functions.update();
    this.functions.list.moveTo(0);
    this.flame.paint();
    this.showMatches();
  }

  sum() {
    this.sums = new Sums(this.profile, this.filter);
    this.show();
  }

  show() {
    byId("totals").textContent = costText(this.sums.all, this.sums.unit);
    const chip = (/** @type {string} */ name, /** @type {() => void} */ remove) => {
      const button = make("button", "", span("", name), " ✕");
      button.title = "Remove this filter";
      button.addEventListener("click", remove);
      return name ? [button] : [];
    };
    byId("filters").replaceChildren(
      ...chip(this.filterNames.tasks, () => this.family.pick(0)),
      ...chip(this.filterNames.slots, () => this.pickSlots(null, "")),
    );
    this.activity.paint();
    this.family.update();
    this.flame.update();
    this.functions.update();
    this.source.update();
    this.showMatches();
  }

  showMatches() {
    const through = this.matching && this.sums.through(this.matching);
    byId("matches").textContent = through
      ? `${counted(this.functions.ids.length, "function")} in ${counted(through.samples, "sample")}, ${shareText(through, this.sums.whole())}`
      : "";
  }
}

/** Null for an empty search. @param {string} text @returns {((name: string) => boolean) | null} */
function matcherFor(text) {
  if (/^\/.+\/$/.test(text)) {
    try {
      const expression = new RegExp(text.slice(1, -1), "i");
      return (name) => expression.test(name);
    } catch {
      // It is searched for as it stands.
    }
  }
  const lower = text.toLowerCase();
  return text ? (name) => name.toLowerCase().includes(lower) : null;
}

/**
 * Lets a grip set the size of a pane, which is a property of the style sheet.
 * @param {HTMLElement} grip @param {string} property @param {() => number} size @param {(event: PointerEvent) => number} sizeAt
 */
function resizeWith(grip, property, size, sizeAt) {
  const set = (/** @type {number} */ pixels) =>
    document.documentElement.style.setProperty(property, `min(${Math.max(pixels, 60)}px, 85%)`);
  const [grow, shrink] = [() => set(size() + 30), () => set(size() - 30)];
  onDrag(grip, (event) => set(sizeAt(event)));
  onKeys(grip, { ArrowRight: grow, ArrowUp: grow, ArrowLeft: shrink, ArrowDown: shrink });
}

const page = new Page(new Profile(JSON.parse(byId("profile").textContent ?? "")));

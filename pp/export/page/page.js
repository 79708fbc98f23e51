// The controls around the panes. Each of them, and each pane, changes the view, and the panes then follow it.

class Page {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.address = new Address(profile);
    this.view = firstView;
    /** What made the last change. */
    this.lastSource = "";
    /** @type {Filter} */
    this.filter = { event: 0, tasks: null, slots: null };
    this.sums = new Sums(profile, this.filter);
    this.search = new Search(profile, "");
    this.times = new TaskTimes(profile);
    this.palette = new Palette(profile);

    this.activity = new ActivityPane(this);
    this.family = new FamilyPane(this);
    this.flame = new FlamePane(this);
    this.lanes = new LanesPane(this);
    this.functions = new FunctionPane(this);
    this.source = new SourcePane(this);

    this.describeProfile();
    this.listenToControls();
    this.listenToSearch();
    this.listenToKeys();
    const dark = matchMedia("(prefers-color-scheme: dark)");
    dark.addEventListener("change", () => this.setTheme(dark.matches));
    document.documentElement.dataset.theme = dark.matches ? "dark" : "light";
    this.palette = new Palette(profile);
    addEventListener("popstate", () => this.readAddress(this.view));
    this.readAddress(null);
    this.focusUpperPane();
  }

  describeProfile() {
    const { title, events, warnings, recordings, selection, accounts, elapsed, advice, span: time } = this.profile.data;
    document.title = `${title} · opkin`;
    byId("title").textContent = byId("title").title = title;
    byId("event").append(...events.map(({ name }) => new Option(name)));
    byId("event").hidden = events.length < 2;
    byId("warning").hidden = warnings.length === 0;
    byId("warning").textContent = `${counted(warnings.length, "warning")}: ${warnings.join(" · ")}`;
    byId("warnings").append(...warnings.map((text) => make("li", "", text)));
    byId("recordings").append(...recordings.map((text) => make("li", "", text)));
    if (selection) byId("recordings").append(make("li", "", `Selection: ${selection}`));
    byId("elapsed").textContent = byId("elapsed").title = advice ? `${elapsed}: ${advice}` : elapsed;
    byId("totals").title = selection;
    byId("accounts").textContent = accounts;
    byId("accounts-scope").textContent = time
      ? `These figures are for all tasks in the time span ${time}, whatever is picked.`
      : "These figures are for the whole session, whatever is selected or picked.";
    // OProfile's recordings have no times.
    byId("timeline").hidden = this.profile.duration === 0;
  }

  listenToControls() {
    /** @type {HTMLSelectElement} */
    const events = byId("event");
    events.addEventListener("change", () => this.change({ event: events.selectedIndex }));
    /** @type {Record<string, () => Partial<View>>} */
    const changes = {
      "top-down": () => ({ lanes: false, bottomUp: false }),
      "bottom-up": () => ({ lanes: false, bottomUp: true }),
      timeline: () => ({ lanes: true }),
      merge: () => ({ merged: !this.view.merged }),
      fold: () => ({ folded: !this.view.folded }),
      "reset-zoom": () => (this.view.lanes ? { range: null } : { zoom: [] }),
      "with-children": () => ({ subtree: !this.view.subtree }),
      "with-idle": () => ({ idle: !this.view.idle }),
    };
    for (const [id, changesOf] of Object.entries(changes)) {
      byId(id).addEventListener("click", () => this.change(changesOf()));
    }
    // It disables itself, and would take the focus with it.
    byId("reset-zoom").addEventListener("click", () => this.focusUpperPane());
    for (const [button, dialog] of [
      ["show-accounting", "accounting"],
      ["warning", "accounting"],
      ["show-help", "help"],
    ]) {
      byId(button).addEventListener("click", () => /** @type {HTMLDialogElement} */ (byId(dialog)).showModal());
    }
    byId("theme").addEventListener("click", () => this.setTheme(document.documentElement.dataset.theme !== "dark"));
    resizeWith(byId("side-grip"), "--side", byId("family"), false);
    resizeWith(byId("lower-grip"), "--upper", byId("upper"), true);
  }

  listenToSearch() {
    /** @type {HTMLInputElement} */
    const search = byId("search");
    search.addEventListener("input", () => this.change({ search: search.value }, "typing"));
    onKeys(search, {
      Enter: () => byId("function-list").focus(),
      Escape: () => {
        this.change({ search: "" });
        this.focusUpperPane();
      },
    });
    byId("next-match").addEventListener("click", () => this.flame.goToMatch(1));
    byId("previous-match").addEventListener("click", () => this.flame.goToMatch(-1));
  }

  listenToKeys() {
    /** @type {Record<string, (event: KeyboardEvent) => void>} */
    const shortcuts = {
      "/": () => byId("search").focus(),
      "?": () => byId("show-help").click(),
      a: () => byId("show-accounting").click(),
      b: () => this.switchTo({ lanes: false, bottomUp: this.view.lanes ? this.view.bottomUp : !this.view.bottomUp }),
      l: () => this.switchTo({ lanes: !this.view.lanes }),
      m: () => byId("merge").click(),
      n: (event) => this.flame.goToMatch(event.shiftKey ? -1 : 1),
      r: () => byId("fold").click(),
      t: () => byId("theme").click(),
    };
    document.addEventListener("keydown", (event) => {
      const isModified = event.ctrlKey || event.metaKey || event.altKey;
      // The browser's own search cannot see into the graph, or rows that are out of view.
      const key = isModified ? event.key === "f" && !event.altKey && "/" : event.key.toLowerCase();
      const isTyping = event.target === byId("search") || document.querySelector("dialog[open]") !== null;
      if (key && shortcuts[key] && !isTyping) {
        event.preventDefault();
        shortcuts[key](event);
      }
    });
  }

  focusUpperPane() {
    (this.view.lanes ? this.lanes.list.element : this.flame.scroller).focus();
  }

  /** The focus follows, if it was in the pane that goes. @param {Partial<View>} changes */
  switchTo(changes) {
    const hadLanes = this.view.lanes;
    this.change(changes);
    if (hadLanes !== this.view.lanes) this.focusUpperPane();
  }

  /** @param {boolean} dark */
  setTheme(dark) {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    this.palette = new Palette(this.profile);
    this.showLegend();
    for (const pane of [this.activity, this.flame, this.lanes, this.functions]) pane.paint();
  }

  /** @param {View | null} before */
  readAddress(before) {
    const { view, unknown } = this.address.read();
    this.view = { ...view, lanes: view.lanes && this.profile.duration > 0 };
    this.lastSource = "";
    byId("notice").textContent =
      unknown.length > 0 ? `This profile lacks the ${unknown.join(" and ")} in the address.` : "";
    this.show(before);
  }

  /**
   * @param {Partial<View>} changes
   * @param {"" | "table" | "typing" | "match"} source A run of typing, or of going to matches, is one step for Back.
   */
  change(changes, source = "") {
    const before = this.view;
    const view = { ...before, ...changes };
    view.merged &&= view.picked !== 0;
    view.lanes &&= this.profile.duration > 0;
    if (graphKind(view) !== graphKind(before)) view.zoom = [];
    if (String(view.slots) !== String(before.slots)) view.range = null;
    if (JSON.stringify(view) === JSON.stringify(before)) return;
    this.address.write(view, source === this.lastSource && (source === "typing" || source === "match"));
    this.view = view;
    this.lastSource = source;
    byId("notice").textContent = "";
    this.show(before);
  }

  /** Does only the work that the change calls for. @param {View | null} before Null at the start. */
  show(before) {
    const { view } = this;
    const changed = (/** @type {(keyof View)[]} */ ...keys) =>
      !before || keys.some((key) => String(view[key]) !== String(before[key]));
    const hasNewSums = changed("event", "task", "subtree", "slots");
    const hasNewGraph = hasNewSums || !before || graphKind(view) !== graphKind(before);
    const filter = { event: view.event, tasks: this.family.tasksOf(view), slots: view.slots };
    if (hasNewSums && (before || filter.event || filter.tasks || filter.slots)) {
      this.sums = new Sums(this.profile, (this.filter = filter));
    }
    if (changed("search")) this.search = new Search(this.profile, view.search);
    this.showControls();
    if (changed("lanes")) this.showLegend();
    if (hasNewSums || changed("search")) this.showMatches();
    if (hasNewSums) this.activity.update();
    if (hasNewSums || changed("idle")) this.family.update();
    if (changed("task")) this.family.showPicked();
    if (view.lanes) this.lanes.update();
    if (changed("event", "lanes")) this.fitUpperPane();
    if (view.lanes && changed("task", "lanes")) this.lanes.showPicked();

    if (hasNewGraph) this.flame.rebuild();
    if (hasNewGraph || changed("search")) this.flame.findMatches();
    if (hasNewGraph || changed("zoom", "lanes")) this.flame.zoom();
    if (hasNewGraph || changed("search", "lanes")) this.flame.scrollToMatch();
    this.flame.paint();
    byId("reset-zoom").toggleAttribute("disabled", view.lanes ? !view.range : !this.flame.zoomed.parent);

    const isPickFromElsewhere = changed("picked") && this.lastSource !== "table";
    if (hasNewSums || isPickFromElsewhere || changed("search", "sort", "reversed")) this.functions.update();
    else this.functions.paint();
    if (hasNewSums || changed("picked", "lanes")) this.source.update();
  }

  /** It leaves to the table and the source what it does not need. */
  fitUpperPane() {
    const needed = this.view.lanes ? (this.lanes.rows.length + 1) * RowList.rowHeight + 2 : this.flame.neededHeight();
    const bars = byId("upper-bar").offsetHeight + 25;
    byId("upper").style.setProperty("--needed", `${needed + bars}px`);
  }

  showControls() {
    const { view } = this;
    const input = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (byId(id));
    /** @type {HTMLSelectElement} */ (byId("event")).selectedIndex = view.event;
    if (input("search").value !== view.search) input("search").value = view.search;
    input("with-children").checked = view.subtree;
    input("with-idle").checked = view.idle;
    const pressed = {
      "top-down": !view.lanes && !view.bottomUp,
      "bottom-up": !view.lanes && view.bottomUp,
      timeline: view.lanes,
      merge: view.merged,
      fold: view.folded,
    };
    for (const [id, isPressed] of Object.entries(pressed)) byId(id).ariaPressed = String(isPressed);
    byId("flame").hidden = byId("merge").hidden = byId("fold").hidden = view.lanes;
    byId("lanes").hidden = !view.lanes;
    byId("merge").textContent = view.bottomUp ? "All its callers" : "All its callees";
    byId("merge").toggleAttribute("disabled", view.picked === 0);

    byId("totals").textContent = costText(this.sums.all, this.sums.unit);
    byId("lower").style.setProperty("--digits", `${numberFormat.format(this.sums.all.samples).length}ch`);
    const chip = (/** @type {string} */ name, /** @type {Partial<View>} */ removal) => {
      const button = make("button", "", span("", name), " ✕");
      button.title = "Remove this filter";
      button.addEventListener("click", () => this.change(removal));
      return name ? [button] : [];
    };
    byId("filters").replaceChildren(
      ...chip(this.family.pickText(), { task: 0 }),
      ...chip(view.slots ? this.activity.spanText(view.slots) : "", { slots: null }),
    );
  }

  showLegend() {
    const { states } = this.palette;
    const ofCode = Object.keys(Palette.hues)
      .filter((kind) => this.profile.data.images.some((image) => image.kind === kind))
      .map((kind) => [kind, this.palette.ofKind(kind)]);
    const ofLanes = this.times.hasStates
      ? [...taskStates.map((state) => [state, states[state]]), ["critical path", states.path]]
      : [
          ["sampled", states.running],
          ["alive; --wall records waits", states.alive],
        ];
    const entries = (this.view.lanes ? ofLanes : ofCode).map(([name, colour]) => {
      const swatch = span("swatch");
      swatch.style.background = colour;
      return span("", swatch, name);
    });
    byId("legend").replaceChildren(...entries);
  }

  showMatches() {
    const { search } = this;
    const buttons = search.summaries(this.sums).map(({ text, narrowed }) => {
      const button = make("button", "", text);
      button.title = `Search for ${narrowed}`;
      button.addEventListener("click", () => this.change({ search: narrowed }));
      return button;
    });
    const where = search.findings.length > 0 ? " in the picked tasks and time" : "";
    const message = search.problem || (search.marked ? `Nothing matches${where}` : "");
    byId("matches").replaceChildren(...(buttons.length > 0 ? buttons : [message]));
    byId("match-steps").hidden = buttons.length === 0;
    byId("search").ariaInvalid = String(search.problem !== "");
  }

  whyEmpty() {
    const { task, slots, event } = this.view;
    const picks = [...(task !== 0 ? ["tasks"] : []), ...(slots ? ["time"] : [])];
    if (picks.length === 0) return "This profile has no samples.";
    return `No samples of ${this.profile.data.events[event]?.name ?? "any event"} in the picked ${picks.join(" and ")}.`;
  }
}

/** A zoom holds only within one kind of graph. @param {View} view */
function graphKind({ bottomUp, folded, merged, picked }) {
  return String([bottomUp, folded, merged && picked]);
}

/**
 * Lets a grip set the size of the pane before it, which is a property of the style sheet.
 * @param {HTMLElement} grip @param {string} property @param {HTMLElement} pane @param {boolean} isHeight
 */
function resizeWith(grip, property, pane, isHeight) {
  const set = (/** @type {number} */ pixels) => pane.style.setProperty(property, `min(${Math.max(pixels, 60)}px, 85%)`);
  const size = () => (isHeight ? pane.offsetHeight : pane.offsetWidth);
  const [grow, shrink] = [() => set(size() + 30), () => set(size() - 30)];
  onDrag(grip, (event) => set(isHeight ? event.clientY - pane.getBoundingClientRect().top : event.clientX));
  onKeys(grip, { ArrowRight: grow, ArrowDown: grow, ArrowLeft: shrink, ArrowUp: shrink });
}

const page = new Page(new Profile(JSON.parse(byId("profile").textContent ?? "")));

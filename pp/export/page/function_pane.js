// The table of functions.

class FunctionPane {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.sortKey = "self";
    this.descending = true;
    /** @type {number[]} */
    this.ids = [];
    this.list = new RowList(
      byId("function-list"),
      (index) => this.makeRow(this.ids[index]),
      (index) => page.pickFunction(this.ids[index]),
    );
    for (const key of Object.keys(this.orders())) {
      byId(`sort-${key}`).addEventListener("click", () => this.sortBy(key));
    }
    onKeys(this.list.element, { Escape: () => page.pickFunction(0) });
  }

  /** Each is ascending. @returns {Record<string, (left: number, right: number) => number>} */
  orders() {
    const { sums, profile } = this.page;
    const byWeight = (/** @type {Counts} */ counts) => (/** @type {number} */ left, /** @type {number} */ right) =>
      counts.weight[left] - counts.weight[right];
    const { compare } = new Intl.Collator("en");
    const { name } = profile.data.functions;
    return {
      self: byWeight(sums.functionSelf),
      total: byWeight(sums.functionTotal),
      name: (left, right) => compare(name[left], name[right]),
      image: (left, right) => compare(baseName(profile.imageOf(left).path), baseName(profile.imageOf(right).path)),
    };
  }

  /** @param {string} key */
  sortBy(key) {
    this.descending = key === this.sortKey ? !this.descending : key === "self" || key === "total";
    this.sortKey = key;
    this.update();
    this.list.moveTo(0);
  }

  update() {
    const { sums, profile, matching } = this.page;
    const orders = this.orders();
    const order = orders[this.sortKey];
    const sign = this.descending ? -1 : 1;
    this.ids = [...sums.functionTotal.samples.keys()]
      .filter((id) => sums.functionTotal.samples[id] > 0 && profile.isCode(id) && matching?.[id] !== 0)
      .sort((left, right) => sign * order(left, right) || orders.self(right, left) || orders.total(right, left));
    for (const key of Object.keys(orders)) {
      const title = /** @type {HTMLElement} */ (byId(`sort-${key}`).parentElement);
      title.ariaSort = key === this.sortKey ? `${this.descending ? "de" : "a"}scending` : null;
    }
    this.list.show(this.ids.length);
  }

  showPicked() {
    this.list.show(this.ids.length);
    const index = this.ids.indexOf(this.page.picked);
    if (index >= 0) this.list.moveTo(index);
  }

  /** @param {number} id */
  makeRow(id) {
    const { sums, profile, palette, picked } = this.page;
    const { name, role } = profile.data.functions;
    const swatch = span("swatch");
    swatch.style.background = palette.ofFunction(id);
    const label = span("name", swatch, span("", name[id]), role[id] === Role.inlined ? span("note", " inlined") : "");
    label.title = name[id];
    const image = span("image", baseName(profile.imageOf(id).path));
    image.title = profile.imageOf(id).path;
    const costs = [sums.functionSelf, sums.functionTotal].map((counts) => costCell(counts.at(id), sums, sums.all));
    const row = make("div", "row", ...costs, label, image);
    row.ariaSelected = String(id === picked);
    return row;
  }
}

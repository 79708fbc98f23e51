// The table of functions.

class FunctionPane {
  static sortKeys = ["self", "total", "name", "image"];

  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    /** @type {number[]} */
    this.ids = [];
    this.list = new RowList(
      byId("function-list"),
      (index) => this.makeRow(this.ids[index]),
      (index) => page.change({ picked: this.ids[index] }, "table"),
    );
    for (const sort of FunctionPane.sortKeys) {
      byId(`sort-${sort}`).addEventListener("click", () =>
        page.change({ sort, reversed: sort === page.view.sort && !page.view.reversed }),
      );
    }
    onKeys(this.list.element, { Escape: () => page.change({ picked: 0 }, "table") });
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

  /** Lists them anew, from the top. */
  update() {
    const { sums, profile, search, view } = this.page;
    const orders = this.orders();
    const order = orders[view.sort];
    const sign = ["self", "total"].includes(view.sort) === view.reversed ? 1 : -1;
    this.ids = [...sums.functionTotal.samples.keys()]
      .filter((id) => sums.functionTotal.samples[id] > 0 && profile.isCode(id) && search.lists(id))
      .sort((left, right) => sign * order(left, right) || orders.self(right, left) || orders.total(right, left));
    for (const key of FunctionPane.sortKeys) {
      const title = /** @type {HTMLElement} */ (byId(`sort-${key}`).parentElement);
      title.ariaSort = key === view.sort ? `${sign < 0 ? "de" : "a"}scending` : null;
    }
    this.paint();
    this.list.moveTo(0);
  }

  paint() {
    this.list.show(this.ids.length, this.page.sums.all.samples > 0 ? "No function matches." : this.page.whyEmpty());
  }

  /** @param {number} id */
  makeRow(id) {
    const { sums, profile, palette, view } = this.page;
    const { name, role } = profile.data.functions;
    const swatch = span("swatch");
    swatch.style.background = palette.ofFunction(id);
    const label = span("name", swatch, span("", name[id]), role[id] === Role.inlined ? span("note", " inlined") : "");
    label.title = name[id];
    const image = span("image", baseName(profile.imageOf(id).path));
    image.title = profile.imageOf(id).path;
    const costs = [sums.functionSelf, sums.functionTotal].map((counts) => costCell(counts.at(id), sums, sums.all));
    const row = make("div", "row", ...costs, label, image);
    row.ariaSelected = String(id === view.picked);
    return row;
  }
}

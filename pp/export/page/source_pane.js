// The picked function's source, with the cost of each line.

/**
 * @typedef {object} SourceRow A line of code; or without a number, a note.
 * @property {string} text
 * @property {number} [number]
 * @property {Count[]} [costs] Its own, and with what it calls.
 */

class SourcePane {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    /** @type {SourceRow[]} */
    this.rows = [];
    this.list = new RowList(
      byId("source-list"),
      (index) => this.makeRow(this.rows[index]),
      () => {},
    );
    const close = () => {
      page.pickFunction(0);
      byId("function-list").focus();
    };
    byId("close-source").addEventListener("click", close);
    onKeys(this.list.element, { Escape: close });
  }

  update() {
    const { picked, profile } = this.page;
    byId("source").hidden = picked === 0;
    if (picked === 0) return;
    byId("source-title").textContent = byId("source-title").title = profile.data.functions.name[picked];
    const home = profile.data.functions.file[picked];
    const rank = (/** @type {number} */ file) => (file === home ? -1 : file || Infinity);
    const files = [...this.costsByFile()].sort(([left], [right]) => rank(left) - rank(right));
    this.rows = files.flatMap(([file, costs]) =>
      file === 0 ? this.rowsWithoutLines(costs) : this.rowsOf(file, costs),
    );
    const problems = files.map(([file]) => profile.data.files[file].problem).filter(Boolean);
    byId("source-problem").textContent = [...new Set(problems)].join("\n");
    if (files.length === 0) this.rows = [{ text: "It has no samples in the picked tasks and time." }];
    this.list.show(this.rows.length);
  }

  showHottestLine() {
    const weight = (/** @type {SourceRow} */ row) => row.costs?.[1].weight ?? 0;
    const hottest = this.rows.reduce((best, row, index) => (weight(row) > weight(this.rows[best]) ? index : best), 0);
    this.list.element.scrollTo(0, 0);
    this.list.moveTo(hottest, Math.floor(this.list.rowsInView() / 3));
  }

  /** @returns {Map<number, Map<number, Count[]>>} By file, then by line. */
  costsByFile() {
    const { picked, profile, sums } = this.page;
    const { calls, frames } = profile.data;
    const [own, total] = [new Counts(frames.line.length), new Counts(frames.line.length)];
    for (let call = 1; call < profile.functionOf.length; call++) {
      if (profile.functionOf[call] !== picked) continue;
      own.add(calls.frame[call], sums.callSelf, call);
      if (profile.outermostOfFrame[call]) total.add(calls.frame[call], sums.callTotal, call);
    }
    const files = new Map();
    total.samples.forEach((samples, frame) => {
      if (samples === 0) return;
      const lines = files.get(frames.file[frame]) ?? new Map();
      files.set(frames.file[frame], lines.set(frames.line[frame], [own.at(frame), total.at(frame)]));
    });
    return files;
  }

  /** @param {Map<number, Count[]>} costs @returns {SourceRow[]} */
  rowsWithoutLines(costs) {
    const image = baseName(this.page.profile.imageOf(this.page.picked).path);
    return [
      {
        text: `No line data for these samples in ${image}. Build with -g, or install its debug package.`,
        costs: costs.get(0),
      },
    ];
  }

  /** The function's stretch of the file, as far as the page holds it. @param {number} id @param {Map<number, Count[]>} costs */
  rowsOf(id, costs) {
    const { files, functions } = this.page.profile.data;
    const { path, numbers, lines } = files[id];
    const anchors = [
      ...costs.keys(),
      ...(functions.file[this.page.picked] === id ? [functions.line[this.page.picked]] : []),
    ];
    const [first, last] = [Math.min(...anchors) - 2, Math.max(...anchors) + 8];
    const texts = new Map([...costs.keys()].map((number) => [number, ""]));
    numbers.forEach((number, index) => number >= first && number <= last && texts.set(number, lines[index]));

    /** @type {SourceRow[]} */
    const rows = [{ text: path }];
    for (const [number, text] of [...texts].sort(([left], [right]) => left - right)) {
      const previous = rows[rows.length - 1].number;
      if (previous !== undefined && previous + 1 < number && numbers.length > 0) rows.push({ text: "…" });
      rows.push({ number, text, costs: costs.get(number) });
    }
    return rows;
  }

  /** @param {SourceRow} row */
  makeRow({ text, number, costs }) {
    const { sums, picked } = this.page;
    const cells = [0, 1].map((kind) =>
      costs ? costCell(costs[kind], sums, sums.functionTotal.at(picked)) : span("cost"),
    );
    if (number === undefined) return make("div", "row", ...(costs ? cells : []), span("note", text));
    const row = make("div", "row", ...cells, span("line", String(number)), span("text", text));
    row.style.setProperty("--fill", cells[1].style.getPropertyValue("--fill"));
    return row;
  }
}

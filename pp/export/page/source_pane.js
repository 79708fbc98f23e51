// The picked function's source, with the cost of each line. Long lines wrap, so this is no RowList.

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
    this.list = byId("source-list");
    const close = () => {
      page.change({ picked: 0 }, "table");
      byId("function-list").focus();
    };
    byId("close-source").addEventListener("click", close);
    onKeys(this.list, { Escape: close });
  }

  update() {
    const { profile, sums } = this.page;
    const { picked } = this.page.view;
    byId("source").hidden = picked === 0;
    if (picked === 0) return;
    const [own, total] = [sums.functionSelf, sums.functionTotal].map((all) => shareText(all.at(picked), sums.whole()));
    byId("source-costs").textContent = `self ${own}, total ${total}`;
    byId("source-title").textContent = byId("source-title").title = profile.data.functions.name[picked];
    const home = profile.data.functions.file[picked];
    const rank = (/** @type {number} */ file) => (file === home ? -1 : file || Infinity);
    const files = [...this.costsByFile()].sort(([left], [right]) => rank(left) - rank(right));
    const rows = files.flatMap(([file, costs]) =>
      file === 0 ? this.rowsWithoutLines(costs) : this.rowsOf(file, costs),
    );
    const problems = files.map(([file]) => profile.data.files[file].problem).filter(Boolean);
    byId("source-problem").textContent = [...new Set(problems)].join("\n");
    if (files.length === 0) rows.push({ text: "It has no samples in the picked tasks and time." });
    const elements = rows.map((row) => this.makeRow(row));
    const body = byId("source-rows");
    body.replaceChildren();
    for (const element of elements) body.append(element);

    const weight = (/** @type {SourceRow} */ row) => row.costs?.[1].weight ?? 0;
    const hottest = elements[rows.reduce((best, row, index) => (weight(row) > weight(rows[best]) ? index : best), 0)];
    const spare = this.list.clientHeight - RowList.rowHeight - hottest.offsetHeight;
    this.list.scrollTop = hottest.offsetTop - RowList.rowHeight - Math.max(0, spare / 2);
  }

  /** @returns {Map<number, Map<number, Count[]>>} By file, then by line. */
  costsByFile() {
    const { profile, sums } = this.page;
    const { picked } = this.page.view;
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
    const image = baseName(this.page.profile.imageOf(this.page.view.picked).path);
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
    const { picked } = this.page.view;
    const { path, numbers, lines } = files[id];
    const anchors = [...costs.keys(), ...(functions.file[picked] === id ? [functions.line[picked]] : [])];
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
    const { sums, view } = this.page;
    const cells = [0, 1].map((kind) =>
      costs ? costCell(costs[kind], sums, sums.functionTotal.at(view.picked)) : span("cost"),
    );
    const row =
      number === undefined
        ? make("div", "row", ...(costs ? cells : []), span("note", text))
        : make("div", "row", ...cells, span("line", String(number)), span("text", text));
    if (number !== undefined) row.style.setProperty("--fill", cells[1].style.getPropertyValue("--fill"));
    row.setAttribute("role", "row");
    for (const cell of row.children) cell.setAttribute("role", "cell");
    return row;
  }
}

// The family tree: every task under the one that made it.

class FamilyPane {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.tasks = page.profile.data.tasks;
    this.children = new Children(this.tasks.creator);
    this.namesWidth = 0;
    this.ruler = blankCanvas(/** @type {HTMLCanvasElement} */ (make("canvas", "")), 0);
    this.ruler.font = "13px system-ui, sans-serif";
    /** @type {{task: number, depth: number, hasChildren: boolean}[]} */
    this.rows = [];
    this.own = this.subtrees = new Counts(0);
    this.list = new RowList(
      byId("family-list"),
      (index) => this.makeRow(index),
      (index, target) => {
        const { task } = this.rows[index];
        if (target?.matches(".twist")) this.fold(task, this.unfolded[task] === 1);
        else page.change({ task: task === page.view.task ? 0 : task });
      },
    );
    this.sum();
    const worthSeeing = this.subtrees.weight[0] / 50;
    this.unfolded = Uint8Array.from(this.tasks.name, (_, task) =>
      Number(task === 0 || this.subtrees.weight[task] >= worthSeeing),
    );

    onKeys(this.list.element, {
      ArrowRight: () => this.fold(this.rows[this.list.cursor].task, false),
      ArrowLeft: () => this.foldOrAscend(),
      Escape: () => page.change({ task: 0 }),
    });
  }

  /** Its tid, or how many tasks it stands for. @param {number} task */
  numberText(task) {
    const { folded, tid } = this.tasks;
    return folded[task] > 0 ? `× ${folded[task]} (folded)` : String(tid[task]);
  }

  /** With the name that it was started under, if it took another. @param {number} task */
  nameText(task) {
    const { name, startedAs } = this.tasks;
    return startedAs[task] && startedAs[task] !== name[task] ? `${name[task]} (${startedAs[task]})` : name[task];
  }

  /** @param {number} task */
  label(task) {
    return `${this.nameText(task)} ${this.numberText(task)}`;
  }

  /** A process's own cost takes in its threads. */
  sum() {
    const byTask = this.page.sums.tasks;
    this.subtrees = byTask.subtrees(this.tasks.creator);
    this.own = new Counts(this.tasks.name.length);
    this.tasks.process.forEach((process, task) => {
      this.own.add(task, byTask, task);
      if (process !== task) this.own.add(process, byTask, task);
    });
  }

  update() {
    this.sum();
    this.listRows();
  }

  /** Whether each task is picked. Null for all. @param {View} view */
  tasksOf({ task, subtree }) {
    if (task === 0) return null;
    const { creator, process } = this.tasks;
    const tasks = new Uint8Array(creator.length);
    for (let other = task; other < tasks.length; other++) {
      tasks[other] = Number(other === task || process[other] === task || (subtree && tasks[creator[other]] === 1));
    }
    return tasks;
  }

  pickText() {
    const { task } = this.page.view;
    const madeOthers = this.page.filter.tasks?.some(
      (isPicked, other) => isPicked && other !== task && this.tasks.process[other] !== task,
    );
    return task === 0 ? "" : `${this.label(task)}${madeOthers ? " and subtree" : ""}`;
  }

  showPicked() {
    const { task } = this.page.view;
    for (let above = this.tasks.creator[task]; above !== 0; above = this.tasks.creator[above]) this.unfolded[above] = 1;
    this.listRows();
    const index = this.rows.findIndex((row) => row.task === task);
    if (index > 0) this.list.moveTo(index);
  }

  /** @param {number} task @param {boolean} folded */
  fold(task, folded) {
    this.unfolded[task] = Number(!folded || task === 0);
    this.listRows();
  }

  foldOrAscend() {
    const { task, hasChildren } = this.rows[this.list.cursor];
    if (hasChildren && this.unfolded[task]) this.fold(task, true);
    else this.list.moveTo(this.rows.findIndex((row) => row.task === this.tasks.creator[task]));
  }

  listRows() {
    const withIdle = this.page.view.idle;
    const { samples, weight } = this.subtrees;
    const waiting = [{ task: 0, depth: -1 }];
    this.rows = [];
    for (let next = waiting.pop(); next; next = waiting.pop()) {
      const children = this.children.of(next.task).filter((child) => withIdle || samples[child] > 0);
      this.rows.push({ ...next, hasChildren: children.length > 0 });
      if (this.unfolded[next.task]) {
        children.sort((left, right) => weight[left] - weight[right] || right - left);
        for (const task of children) waiting.push({ task, depth: next.depth + 1 });
      }
    }
    this.list.show(this.rows.length);
    // It only grows, so that the panes do not move at each pick.
    this.namesWidth = Math.max(this.namesWidth, this.widestName(this.rows) + 16 + 44);
    byId("family").style.setProperty("--names", `${this.namesWidth}px`);
  }

  /** Deep levels are indented less, or a long chain would leave no room for names. @param {number} depth */
  static indent(depth) {
    return Math.round(90 * (1 - 0.89 ** depth));
  }

  /** In pixels, of the first few hundred. @param {{task: number, depth: number}[]} rows */
  widestName(rows) {
    const widths = rows
      .slice(0, 500)
      .map(({ task, depth }) => FamilyPane.indent(depth) + this.ruler.measureText(this.label(task)).width);
    return Math.ceil(Math.max(90, ...widths)) + 4;
  }

  /** @param {number} task @param {number} depth @param {(string | Node)[]} marks They come before the name. */
  nameCell(task, depth, ...marks) {
    const { kind, remark, process } = this.tasks;
    const name = this.nameText(task);
    const cell = span("name task", ...marks, span("comm", name), span("faint", ` ${this.numberText(task)}`));
    cell.style.paddingLeft = `${FamilyPane.indent(depth)}px`;
    cell.title = `${name}: ${process[task] === task ? "process" : "thread"} ${this.numberText(task)}, ${kind[task]}\n${remark[task]}`;
    return cell;
  }

  /** @param {number} index */
  makeRow(index) {
    const { task, depth, hasChildren } = this.rows[index];
    const kind = this.tasks.kind[task];
    const all = this.subtrees.at(0);
    const twist = hasChildren ? span("twist", this.unfolded[task] ? "▾" : "▸") : span("no-twist");
    const badge = kind === "existing" ? "" : span(`kind ${kind}`, kind);
    const label = task === 0 ? span("name", "All tasks") : this.nameCell(task, depth, twist, badge);
    if (task === 0) label.title = "Its own cost is that of samples whose task is unknown";
    const cells = [this.own.at(task), this.subtrees.at(task)].map((count) => {
      const cell = barCell("number", count, all, shareText(count, this.page.sums.whole(all)));
      cell.title = costText(count, this.page.sums.unit);
      return cell;
    });
    const row = make("div", "row", label, ...cells);
    row.ariaSelected = String(task === this.page.view.task);
    row.ariaLevel = String(depth + 2);
    if (hasChildren) row.ariaExpanded = String(this.unfolded[task] === 1);
    return row;
  }
}

// The family tree: every task under the one that made it.

class FamilyPane {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.tasks = page.profile.data.tasks;
    this.children = new Children(this.tasks.creator);
    this.picked = 0;
    /** @type {{task: number, depth: number, hasChildren: boolean}[]} */
    this.rows = [];
    this.own = this.subtrees = new Counts(0);
    this.list = new RowList(
      byId("family-list"),
      (index) => this.makeRow(index),
      (index, target) => {
        const { task } = this.rows[index];
        if (target?.matches(".twist")) this.fold(task, this.unfolded[task] === 1);
        else this.pick(task === this.picked ? 0 : task);
      },
    );
    this.sum();
    const worthSeeing = this.subtrees.weight[0] / 50;
    this.unfolded = Uint8Array.from(this.tasks.name, (_, task) =>
      Number(task === 0 || this.subtrees.weight[task] >= worthSeeing),
    );

    byId("with-children").addEventListener("change", () => this.pick(this.picked));
    byId("with-idle").addEventListener("change", () => this.listRows());
    onKeys(this.list.element, {
      ArrowRight: () => this.fold(this.rows[this.list.cursor].task, false),
      ArrowLeft: () => this.foldOrAscend(),
      Escape: () => this.pick(0),
    });
  }

  /** @param {string} id */
  static isChecked(id) {
    return /** @type {HTMLInputElement} */ (byId(id)).checked;
  }

  /** Its tid, or how many tasks it stands for. @param {number} task */
  numberText(task) {
    const { folded, tid } = this.tasks;
    return folded[task] > 0 ? `× ${folded[task]} (folded)` : String(tid[task]);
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

  /** @param {number} task 0 for all. */
  pick(task) {
    this.picked = task;
    if (task === 0) {
      this.page.pickTasks(null, "");
      return;
    }
    const { creator, process, name } = this.tasks;
    const withChildren = FamilyPane.isChecked("with-children");
    const tasks = new Uint8Array(creator.length);
    for (let other = task; other < tasks.length; other++) {
      tasks[other] = Number(other === task || process[other] === task || (withChildren && tasks[creator[other]] === 1));
    }
    const madeOthers = tasks.some((isPicked, other) => isPicked && other !== task && process[other] !== task);
    this.page.pickTasks(tasks, `${name[task]} ${this.numberText(task)}${madeOthers ? " and subtree" : ""}`);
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
    const withIdle = FamilyPane.isChecked("with-idle");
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
  }

  /** @param {number} index */
  makeRow(index) {
    const { task, depth, hasChildren } = this.rows[index];
    const { kind, name, remark, process } = this.tasks;
    const all = this.subtrees.at(0);
    const label = span("name", "All tasks");
    if (task !== 0) {
      const twist = hasChildren ? span("twist", this.unfolded[task] ? "▾" : "▸") : span("no-twist");
      const badge = kind[task] === "existing" ? "" : span(`kind ${kind[task]}`, kind[task]);
      label.replaceChildren(twist, badge, span("comm", name[task]), span("faint", ` ${this.numberText(task)}`));
      // Deep levels are indented less, or a long chain would leave no room for names.
      label.style.paddingLeft = `${Math.round(110 * (1 - 0.91 ** depth))}px`;
    }
    const cells = [this.own.at(task), this.subtrees.at(task)].map((count) => {
      const cell = barCell("number", count, all, shareText(count, this.page.sums.whole(all)));
      cell.title = costText(count, this.page.sums.unit);
      return cell;
    });
    label.title =
      task === 0
        ? "Its own cost is that of samples whose task is unknown"
        : `${name[task]}: ${process[task] === task ? "process" : "thread"} ${this.numberText(task)}, ${kind[task]}\n${remark[task]}`;
    const row = make("div", "row", label, ...cells);
    row.ariaSelected = String(task === this.picked);
    row.ariaLevel = String(depth + 2);
    if (hasChildren) row.ariaExpanded = String(this.unfolded[task] === 1);
    return row;
  }
}

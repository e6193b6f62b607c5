import type { Interval } from "./key-range.js";

/** All items with one interval share a node. */
interface Node<Item> extends Interval {
  readonly items: Set<Item>;
  readonly priority: number;
  /** The greatest end in this subtree. */
  reach: string;
  left: Tree<Item>;
  right: Tree<Item>;
}

type Tree<Item> = Node<Item> | undefined;

/** Finds the intervals around a key in logarithmic time. It is a treap, ordered by start and then by end. */
export class IntervalTree<Item> {
  #root: Tree<Item>;

  add({ start, end }: Interval, item: Item): void {
    this.#root = replace(this.#root, { start, end }, (node) => {
      node ??= { start, end, items: new Set(), priority: Math.random(), reach: end, left: undefined, right: undefined };
      node.items.add(item);
      return node;
    });
  }

  delete(interval: Interval, item: Item): void {
    this.#root = replace(this.#root, interval, (node) => {
      node?.items.delete(item);
      return node?.items.size ? node : undefined;
    });
  }

  /** The items whose interval holds `key`. */
  around(key: string): Item[] {
    const found: Item[] = [];
    collect(this.#root, key, found);
    return found;
  }

  /** Whether any interval holds `key`. */
  covers(key: string): boolean {
    // If the left side reaches past the key and has none, then all that follow start after the key.
    let node = this.#root;
    while (node && !(node.start <= key && key < node.end))
      node = node.left && key < node.left.reach ? node.left : node.right;
    return node !== undefined;
  }
}

function collect<Item>(tree: Tree<Item>, key: string, found: Item[]): void {
  for (let node = tree; node && key < node.reach; node = node.right) {
    collect(node.left, key, found);
    if (key < node.start) return;
    if (key < node.end) for (const item of node.items) found.push(item);
  }
}

/** Takes out the node for `interval`, if there is one, and puts in what `change` makes of it. */
function replace<Item>(tree: Tree<Item>, interval: Interval, change: (node: Tree<Item>) => Tree<Item>): Tree<Item> {
  const [before, node, after] = split(tree, interval);
  return merge(merge(before, change(node)), after);
}

function split<Item>(tree: Tree<Item>, at: Interval): [before: Tree<Item>, node: Tree<Item>, after: Tree<Item>] {
  if (!tree) return [undefined, undefined, undefined];
  const { left, right } = tree;
  if (tree.start === at.start && tree.end === at.end) return [left, withChildren(tree, undefined, undefined), right];
  if (tree.start === at.start ? tree.end < at.end : tree.start < at.start) {
    const [before, node, after] = split(right, at);
    return [withChildren(tree, left, before), node, after];
  }
  const [before, node, after] = split(left, at);
  return [before, node, withChildren(tree, after, right)];
}

function merge<Item>(before: Tree<Item>, after: Tree<Item>): Tree<Item> {
  if (!before || !after) return before ?? after;
  return before.priority > after.priority
    ? withChildren(before, before.left, merge(before.right, after))
    : withChildren(after, merge(before, after.left), after.right);
}

function withChildren<Item>(node: Node<Item>, left: Tree<Item>, right: Tree<Item>): Node<Item> {
  node.left = left;
  node.right = right;
  node.reach = node.end;
  if (left && left.reach > node.reach) node.reach = left.reach;
  if (right && right.reach > node.reach) node.reach = right.reach;
  return node;
}

interface Page {
  items: unknown[];
  next: string | null;
}

/** For searches, whose pages can be empty before the end: it goes on to the first that has something. */
export async function nextFilledPage<One extends Page>(
  cursor: string | undefined,
  ask: (cursor: string | undefined) => Promise<{ data?: One }>,
): Promise<One> {
  for (;;) {
    const page = (await ask(cursor)).data as One;
    if (page.items.length > 0 || page.next === null) return page;
    cursor = page.next;
  }
}

/** "1 day", "3 days". */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** "100,000". */
export function grouped(count: number): string {
  return count.toLocaleString('en-US');
}

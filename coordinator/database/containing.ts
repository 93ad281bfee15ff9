/** Matches the texts that contain `part`, in any case. No character in it has a meaning of its own. */
export function containing(part: string): { $regex: string; $options: string } {
  return { $regex: part.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), $options: 'i' };
}

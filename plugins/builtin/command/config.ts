import { aroundCommandsConfig, field, z } from '../../sdk/index.js';

export const commandConfig = z
  .strictObject({
    command: field.command().describe('A shell command that writes the data to standard output'),
    filename: z
      .string()
      .max(200)
      .refine(
        (name) => !['', '.', '..'].includes(name) && !/[/\0]/.test(name),
        'must be a file name, with no slash',
      )
      .default('output')
      .describe('The name of that data in the snapshot'),
    restore_command: field
      .restoreCommand()
      .optional()
      .describe('For a live restore: a shell command that reads the data from standard input'),
    timeout_seconds: z.int().min(1).max(604_800).default(86_400).describe('How long either of them may take'),
    ...aroundCommandsConfig,
  })
  .describe('The output of a command');

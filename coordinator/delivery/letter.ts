import escape from 'escape-html';
import { DateTime } from 'luxon';
import type { Attachment } from 'nodemailer';

export interface Section {
  title: string;
  columns: string[];
  /** `tone` colours the first cell, and `path` links the second to the console. */
  rows: { cells: string[]; tone?: keyof typeof COLOURS; detail?: string; path?: string }[];
  note?: string;
}

/** What an email says. All of it is plain text, and only this file turns it into markup. */
export interface Letter {
  subject: string;
  paragraphs: string[];
  sections: Section[];
  /** That its times are in. */
  zone?: string;
  /** Its screen in the console. */
  path: string;
  attachments?: Attachment[];
}

const COLOURS = { high: '#b42318', medium: '#93560a', none: '#157347' };
const MUTED = 'color:#5b6470;font-size:13px';
const CELL = 'text-align:left;vertical-align:top;padding:6px 12px 6px 0';

export function localTime(time: Date, zone: string): string {
  return DateTime.fromJSDate(time, { zone }).toFormat('yyyy-MM-dd HH:mm', { locale: 'en-US' });
}

export function asText({ subject, paragraphs, sections, zone, path }: Letter, consoleUrl?: string): string {
  const blocks = sections.flatMap(({ title, columns, rows, note }) => [
    `${title.toUpperCase()} (${columns.join(' | ')})`,
    rows
      .map(
        ({ cells, detail }) => `- ${cells.join(' | ')}${detail ? `\n  ${detail.replace(/\s+/g, ' ')}` : ''}`,
      )
      .join('\n'),
    note,
  ]);
  const footer = [zone && `Times are in ${zone}.`, consoleUrl && consoleUrl + path];
  return `${[subject, ...paragraphs, ...blocks, ...footer].filter(Boolean).join('\n\n')}\n`;
}

export function asHtml({ subject, paragraphs, sections, zone, path }: Letter, consoleUrl?: string): string {
  const link = (text: string, to?: string): string =>
    consoleUrl && to
      ? `<a href="${escape(consoleUrl + to)}" style="color:#1d5bbf">${escape(text)}</a>`
      : escape(text);
  const row = ({ cells, tone, detail, path: to }: Section['rows'][number]): string => {
    const first = tone ? `;font-weight:600;color:${COLOURS[tone]}` : '';
    const line = cells.map(
      (cell, column) =>
        `<td style="${CELL};border-top:1px solid #e2e5e9${column === 0 ? first : ''}">${link(cell, column === 1 ? to : undefined)}</td>`,
    );
    const below =
      detail &&
      `<tr><td colspan="${cells.length}" style="padding-bottom:8px;${MUTED}">${escape(detail)}</td></tr>`;
    return `<tr>${line.join('')}</tr>${below ?? ''}`;
  };
  const table = ({ title, columns, rows, note }: Section): string[] => [
    `<h2 style="font-size:15px;margin:24px 0 4px">${escape(title)}</h2>`,
    '<table style="border-collapse:collapse;width:100%">',
    `<tr>${columns.map((name) => `<th style="${CELL};${MUTED};font-weight:400">${escape(name)}</th>`).join('')}</tr>`,
    ...rows.map(row),
    `</table>${note ? `<p>${escape(note)}</p>` : ''}`,
  ];
  const footer = [zone && escape(`Times are in ${zone}.`), consoleUrl && link('Open the console', path)];
  return [
    '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">',
    '<body style="font:14px/1.45 system-ui,sans-serif;color:#1b2027;max-width:680px;margin:0 auto;padding:16px;overflow-wrap:break-word">',
    `<h1 style="font-size:18px">${escape(subject)}</h1>`,
    ...paragraphs.map((paragraph) => `<p>${escape(paragraph)}</p>`),
    ...sections.flatMap(table),
    `<p style="margin-top:24px;${MUTED}">${footer.filter(Boolean).join(' ')}</p></body></html>`,
  ].join('\n');
}

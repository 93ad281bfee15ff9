import { keepPreviousData } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { api } from '../api/client.js';
import { PACE } from '../api/pace.js';
import type { Customer } from '../api/types.js';
import { Picker, type PickerProps, type Search } from './picker.js';

const MATCHES = 20;
const SEARCHING = { refetchInterval: false, placeholderData: keepPreviousData } as const;
/** Browsers accept these, but list them only under former names, such as Calcutta and Kiev. */
const UNLISTED_ZONES = [
  'America/Nuuk',
  'Asia/Ho_Chi_Minh',
  'Asia/Kathmandu',
  'Asia/Kolkata',
  'Asia/Yangon',
  'Atlantic/Faroe',
  'Europe/Kyiv',
];
const SELDOM = { refetchInterval: PACE.slow, staleTime: PACE.slow };

/** A customer's name, zone and so on. Undefined until it has loaded. */
export function useCustomer(id: string | null | undefined): Customer | undefined {
  const request = { params: { path: { id: id ?? '' } } };
  return api.useQuery('get', '/api/tenants/{id}', request, { ...SELDOM, enabled: Boolean(id) }).data;
}

export function CustomerPicker(props: PickerProps): ReactNode {
  return (
    <Picker
      {...props}
      chosenName={useCustomer(props.value)?.name}
      useSearch={function useCustomers(text) {
        const query = { search: text || undefined, sort: 'name' as const, limit: MATCHES };
        return api.useQuery('get', '/api/tenants', { params: { query } }, SEARCHING);
      }}
    />
  );
}

/** Its value is a profile's id. It offers those that a device of `tenant` can have. */
export function ProfilePicker({ tenant, ...props }: PickerProps & { tenant: string }): ReactNode {
  const request = { params: { path: { id: props.value ?? '' } } };
  const chosen = api.useQuery('get', '/api/profiles/{id}', request, { ...SELDOM, enabled: !!props.value });
  return (
    <Picker
      placeholder="No profile"
      {...props}
      chosenName={chosen.data?.name}
      useSearch={function useProfiles(text) {
        const query = { tenant, usable: 'true' as const, search: text || undefined, limit: MATCHES };
        return api.useQuery('get', '/api/profiles', { params: { query } }, SEARCHING);
      }}
    />
  );
}

/** Its value is an IANA zone. */
export function ZonePicker(props: PickerProps): ReactNode {
  return <Picker {...props} chosenName={props.value ?? undefined} useSearch={searchZones} />;
}

function searchZones(text: string): ReturnType<Search> {
  const wanted = text
    .normalize('NFD')
    .replace(/\p{Mark}/gu, '')
    .toLowerCase()
    .replaceAll(' ', '_');
  const zones = [...new Set(['UTC', ...[...UNLISTED_ZONES, ...Intl.supportedValuesOf('timeZone')].sort()])];
  const matches = zones.filter((zone) => zone.toLowerCase().includes(wanted));
  const items = matches.slice(0, MATCHES).map((zone) => ({ id: zone, name: zone }));
  return {
    data: { items, next: matches[MATCHES] ?? null },
    error: null,
    dataUpdatedAt: 0,
    refetch: () => {},
  };
}

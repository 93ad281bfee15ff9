import { keepPreviousData } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { Picker, type PickerProps } from '../../ui/picker.js';

const MATCHES = 20;

/** Its value is a device's id. It offers those of `tenant`, or of every customer. */
export function DevicePicker({ tenant, ...props }: PickerProps & { tenant: string | undefined }): ReactNode {
  const request = { params: { path: { id: props.value ?? '' } } };
  const chosen = api.useQuery('get', '/api/devices/{id}', request, { enabled: props.value !== null });
  return (
    <Picker
      {...props}
      chosenName={chosen.data?.name}
      useSearch={function useDevices(text) {
        const query = { tenant, search: text || undefined, sort: 'name' as const, limit: MATCHES };
        return api.useQuery(
          'get',
          '/api/devices',
          { params: { query } },
          {
            refetchInterval: false,
            placeholderData: keepPreviousData,
            select: ({ items, next }) => ({
              items: items.map(({ id, name, tenant_name }) => ({
                id,
                name,
                note: tenant ? undefined : tenant_name,
              })),
              next,
            }),
          },
        );
      }}
    />
  );
}

import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import { client } from '../../api/client.js';
import { PACE } from '../../api/pace.js';
import type { Device, Item } from '../../api/types.js';

export type AnyDevice = Device | Item<'/api/devices/retired'>;

export function isRetired(device: AnyDevice): device is Item<'/api/devices/retired'> {
  return 'retired_at' in device;
}

/** A device, in service or retired. */
export function useDevice(id: string, refetchInterval: number = PACE.usual): UseQueryResult<AnyDevice> {
  return useQuery({
    queryKey: ['device', id],
    refetchInterval,
    async queryFn({ signal }) {
      const retired = await client.GET('/api/devices/retired', {
        params: { query: { device_id: id } },
        signal,
      });
      if (retired.data?.items[0]) return retired.data.items[0];
      return (await client.GET('/api/devices/{id}', { params: { path: { id } }, signal })).data as AnyDevice;
    },
  });
}

import { useMutation, type UseMutationResult } from '@tanstack/react-query';
import { client } from '../../api/client.js';
import type { paths } from '../../api/generated.js';
import { queries } from '../../api/queries.js';
import { toast } from '../../ui/toast.js';

type Changes = NonNullable<paths['/api/devices/{id}']['patch']['requestBody']>['content']['application/json'];

/** Changes a device. By the time of `onSaved`, its page shows what was saved. */
export function useSaveDevice(id: string, onSaved: () => void): UseMutationResult<unknown, Error, Changes> {
  return useMutation({
    async mutationFn(body: Changes) {
      const { data } = await client.PATCH('/api/devices/{id}', { params: { path: { id } }, body });
      queries.setQueryData(['device', id], data);
    },
    onSuccess() {
      toast('Saved.');
      onSaved();
    },
  });
}

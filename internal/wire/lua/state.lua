
-- The master's state. A release that has only to wake a waiter takes the format from its client.

local stored = stateless and {string.sub(ARGV[4], 3, 3) == '1' and '1' or '2'}
  or call('HMGET', state, 'format', 'size', 'since', 'longest', 'floor', 'mark', 'usual', 'seen', offered_id == '' and 'run_id' or 'id')
local format, size, since, mark, id = stored[1], stored[2], stored[3], stored[6], stored[9]
if (format and format ~= '2' and format ~= '1') or (size and size ~= group_size and group_size ~= '0') then
  return {tonumber(format or 0) or -1, tonumber(size or 0) or 0} -- in place of the state and answers
end
local longest, floor = tonumber(stored[4] or 0), tonumber(stored[5] or -1)
local usual = format == '2' and (tonumber(stored[7] or 0) or 0) -- see note_ttl
if not usual or longest and usual > longest then
  usual = longest
end
if floor and floor >= MAX_TOKEN then
  return redis.error_reply('DAMAGED')
end
local sound = size and floor and floor >= 0 and floor % 1 == 0 and longest and longest >= 0 and longest < 1e12
  and (format == '1' or format and mark)

-- Nearly every call finds a voter that is the process that it was. The id of
-- its replication stream shows that for half the cost of the run_id, and also
-- changes at a failover. Hello asks for the closer look, with a '?'.
local evicts = ' 0 '
local same = sound and id and not since and string.byte(ARGV[4]) ~= 63
if same and offered_id == '' then
  local info = redis.pcall('INFO', 'replication')
  local at = type(info) == 'string' and find(info, 'role:master', 1, true) and find(info, 'master_replid:', 1, true)
  local seen = at and id .. string.sub(info, at + 14, at + 53)
  same = seen and stored[8] == seen
  -- Only a master that can evict has to show that it has not.
  if seen and not same and stored[8] and find(stored[8], seen .. '!', 1, true) == 1 then
    info, evicts = redis.pcall('INFO', 'stats'), ' 1 '
    same = type(info) == 'string' and find(info, 'evicted_keys:' .. string.sub(stored[8], #seen + 2) .. '\r', 1, true)
  end
end

-- examine.lua sets these. While the master sits out, `since` names that sit-out.
local member, age, sit_out = true, 0, nil

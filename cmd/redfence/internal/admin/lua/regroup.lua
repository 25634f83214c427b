-- regroup(step, offered id, arguments...) runs one step, and answers the
-- master's state after it. A step that does not apply changes nothing.
--
-- Numbers near 1.8e15 are exact only in string.format and command arguments.

local FORMAT, SEALED, RETIRED = 1, '-1', '-2'
local call, state, step, offered_id = redis.call, KEYS[1], ARGV[1], ARGV[2]

local function get(field)
  return call('HGET', state, field) or '0'
end

if tonumber(get('format')) > FORMAT then
  return redis.error_reply('holds state in a newer format: upgrade redfence')
end

-- As in the lock's script, a client that trusts persistence offers an id.
local id_field, id = 'run_id', redis.pcall('INFO', 'server')
if type(id) == 'string' then
  id = string.match(id, 'run_id:(%w+)')
elseif offered_id ~= '' then
  id_field, id = 'id', call('HGET', state, 'id') or offered_id
  call('HSET', state, 'id', id)
else
  return redis.error_reply('NOINFO')
end

local time = call('TIME')
local now = tonumber(time[1]) * 1000000 + tonumber(time[2])

-- intact says whether the seal that answered this since and id still stands.
local function intact(since, sealed_id)
  return get('size') == SEALED and get('since') == since and id == sealed_id
end

if step == 'probe' then
  -- A write that changes nothing, so that a replica fails before any seal.
  call('HDEL', state, 'none')
elseif step == 'seal' then
  local since = math.max(now, tonumber(get('since')) + 1)
  call('HSET', state, 'format', FORMAT, id_field, id, 'size', SEALED, 'since', since)
elseif step == 'open' and intact(ARGV[3], ARGV[4]) then
  local floor = math.max(tonumber(get('floor')), tonumber(ARGV[5]))
  call('HSET', state, 'floor', floor, 'size', ARGV[6], 'longest', ARGV[7])
  call('HDEL', state, 'since')
elseif step == 'retire' and intact(ARGV[3], ARGV[4]) then
  call('HSET', state, 'size', RETIRED)
end

local highest, fields = tonumber(get('floor')), call('HGETALL', state)
for i = 1, #fields, 2 do
  if string.find(fields[i], '^%d') then
    highest = math.max(highest, tonumber(fields[i + 1]))
  end
end
return {id, get('size'), get('since'), get('longest'), string.format('%d', highest), string.format('%d', now)}

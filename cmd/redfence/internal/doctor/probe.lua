-- probe(key, channel) tries each command that the lock needs, in a form that
-- changes nothing. It answers the name and the error of each that failed.

local state, key, channel = KEYS[1], ARGV[1], ARGV[2]
local probes = {
  {'info', 'server'}, {'time'},
  {'hmget', state, 'size'}, {'hget', state, 'size'}, {'hgetall', key},
  {'hset', state, 'odd', 'number', 'of arguments'}, {'hdel', state, 'none'}, {'hincrby', state, 'none', 'not a number'},
  {'get', key}, {'mget', key}, {'set', key, '', 'XX'}, {'del', key}, {'exists', key}, {'pttl', key}, {'pexpire', key, '1'},
  {'zadd', key, 'XX', '0', ''}, {'zrem', key, ''}, {'zrange', key, '0', '0'}, {'zcard', key},
  {'publish', channel, ''}, {'scan', '0', 'COUNT', '1'},
}

local reply = {}
for _, probe in ipairs(probes) do
  local answer = redis.pcall(unpack(probe))
  if type(answer) == 'table' and answer.err then
    reply[#reply + 1] = probe[1]
    reply[#reply + 1] = answer.err
  end
end
return reply

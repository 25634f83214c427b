-- KEYS are the names, ARGV the random value and the TTL in milliseconds.
-- Returns this master's number, or 0 if a name is taken.
if redis.call('EXISTS', unpack(KEYS)) > 0 then
  return 0
end
local highest = 0
for _, name in ipairs(KEYS) do
  redis.call('SET', name, ARGV[1], 'PX', ARGV[2])
  highest = math.max(highest, redis.call('INCR', name .. ':counter'))
end
-- A set has one token, so each of its names has to go on from there.
for _, name in ipairs(KEYS) do
  redis.call('SET', name .. ':counter', highest)
end
return highest

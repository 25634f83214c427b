-- KEYS are the names, ARGV the random value and the TTL in milliseconds.
for _, name in ipairs(KEYS) do
  if redis.call('GET', name) ~= ARGV[1] then
    return 0
  end
end
for _, name in ipairs(KEYS) do
  redis.call('PEXPIRE', name, ARGV[2])
end
return 1

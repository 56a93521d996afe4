<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-kernlane-trace">
    <comment>Kernlane trace</comment>
    <icon name="kernlane"/>
    <glob pattern="*.klane"/>
    <magic><match type="string" offset="1" value="KLANE"/></magic>
  </mime-type>
</mime-info>
